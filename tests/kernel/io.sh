#!/bin/bash
# The io provider, on files of our own. In the guest they are on its empty disk.
source "$(dirname "$0")/../support/kernel.sh"

use_disk || skip_all "$NO_DISK"
device=$(stat -c %d disk) numbers=$(stat -c %Hd:%Ld disk)
name=$(basename "$(realpath "/sys/dev/block/$numbers")")
file=$(realpath disk)/data
ours="args[2]->fi_pathname == \"$file\""
dd if=/dev/zero of="$file" bs=1M count=8 conv=fsync status=none
direct="dd if=$file of=/dev/null iflag=direct status=none"

recorded 'direct reads' "^dd R 1 4096 $name /dev/$name $numbers $device data 5$" "io:::start /$ours/"' {
	@[execname, args[0]->b_flags & B_READ ? "R" : "W", (args[0]->b_flags & (B_PHYS | B_DONE | B_PAGEIO)) == B_PHYS,
	    args[0]->b_bcount, args[1]->dev_statname, args[1]->dev_pathname, args[1]->dev_major, args[1]->dev_minor,
	    args[0]->b_edev, args[2]->fi_name] = count(); }
	END { printa("%s %s %d %d %s %s %d:%d %d %s %@d", @); }' "$direct bs=4k count=5"

pairs="io:::start /$ours/"' {
		by_pointer[arg0] = by_address[args[0]->b_addr] = by_block[args[0]->b_edev, args[0]->b_blkno] = args[2]->fi_offset + 1;
		@started = sum(args[0]->b_bcount);
	}
	io:::done /'"$ours"' && args[0]->b_flags & B_DONE && !args[0]->b_error && by_pointer[arg0] == args[2]->fi_offset + 1 &&
	    by_address[args[0]->b_addr] == by_pointer[arg0] && by_block[args[0]->b_edev, args[0]->b_blkno] == by_pointer[arg0]/ {
		@done[args[0]->b_flags & B_WRITE ? "W" : "R", args[0]->b_flags & B_PAGEIO ? "page" : "direct"] = sum(args[0]->b_bcount);
		by_pointer[arg0] = 0;
	}
	END { printa("%@d ", @started); printa("%s %s %@d", @done); }'

expect 'every key pairs a start with its done' 0 '81920 W direct 81920' '' \
	trace "$pairs" "dd if=/dev/zero of=$file oflag=direct conv=notrunc status=none bs=8k count=10"
recorded 'also for large requests, which are split and merged' '^8388608 R direct 8388608$' "$pairs" "$direct bs=8M"
expect 'pages that fsync() writes' 0 '1048576 W page 1048576' '' \
	trace "$pairs" "dd if=/dev/zero of=$file conv=notrunc,fsync status=none bs=64k count=16"

expect 'offsets in the file' 0 '8192 12288 ' '' trace "io:::start /$ours/"' { printf("%d ", args[2]->fi_offset); }' \
	"$direct bs=4k skip=2 count=2"
rm "$file"
for block in 0 16 40; do dd if=/dev/zero of="$file" bs=64k seek=$block count=1 conv=notrunc,fsync status=none; done
expect 'each request of one direct call has its own offset' 0 '0 1048576 2621440 ' '' \
	trace "io:::start /$ours/"' { printf("%d ", args[2]->fi_offset); }' "$direct bs=4M count=1"

dd if=/dev/zero of="$file" bs=4M count=2 conv=fsync status=none
expect 'a small overwrite within a large folio' 0 'data 1060864 4096' '' trace 'io:::start /execname == "dd" && args[0]->b_flags & B_PAGEIO/ {
	printf("%s %d %d", args[2]->fi_name, args[2]->fi_offset, args[0]->b_bcount); }' \
	"dd if=/dev/zero of=$file conv=notrunc,fdatasync status=none bs=4k seek=259 count=1"
expect 'done alone' 0 3 '' trace "io:::done /$ours/"' { @ = count(); } END { printa("%@d", @); }' "$direct bs=4k count=3"

cp "$PROGRAMS/marker" disk/program
sync disk/program
dd if=disk/program iflag=nocache count=0 status=none
expect 'a page fault names the file' 0 '1' '' trace 'io:::start /args[2]->fi_pathname == "'"${file%/*}"'/program"/ {
	@ = max((args[0]->b_flags & (B_READ | B_PAGEIO)) == (B_READ | B_PAGEIO)); } END { printa("%@d", @); }' "env disk/program 1"

is_scoped 'a request from outside' 'io:::start, io:::done /args[0]->b_bcount == 28672 && args[0]->b_flags & B_PHYS/ { @ = count(); }' \
	dd if="$file" of=/dev/null iflag=direct bs=28k count=1 status=none

if [[ -n ${IN_GUEST-} ]]; then
	expect 'the disk itself has no file' 0 '<none> 80 <none> 88 ' '' trace 'io:::start /args[0]->b_flags & B_PHYS/ {
		printf("%s %d ", args[2]->fi_pathname, args[0]->b_blkno); }' \
		'dd if=/dev/nvme0n1 of=/dev/null iflag=direct bs=4k skip=10 count=2 status=none'

	mkdir full
	mount -t tmpfs -o size=4k full full
	dd if=/dev/zero of=full/image bs=4k count=1 seek=255 status=none
	busybox insmod /loop.ko 2>/dev/null
	loop=$(busybox losetup -f)
	busybox losetup "$loop" full/image
	expect_like 'a write that fails' 0 '^1 (5|28) 4096$' 'error writing' trace 'io:::done /args[0]->b_flags & B_WRITE && args[1]->dev_major == 7/ {
		printf("%d %d %d", (args[0]->b_flags & B_ERROR) != 0, args[0]->b_error, args[0]->b_resid); }' \
		"dd if=/dev/zero of=$loop oflag=direct bs=4k count=1 status=none"
	busybox losetup -d "$loop"
	umount -l full
fi

done_testing
