/*
 * The io provider. A request is a struct bio, as its issuer submits it. Its bufinfo_t lies in a
 * note until it is done, so both probes give one arg0, and only a request that started in scope can
 * end.
 */
#include "driver/bpf/kernel/calls.h"
#include "driver/bpf/kernel/describe.h"
#include "driver/bpf/kernel/notes.h"
#include "driver/providers/system.h"

enum {
	B_BUSY = 1,
	B_DONE = 2,
	B_ERROR = 4,
	B_PAGEIO = 0x10,
	B_PHYS = 0x20,
	B_READ = 0x40,
	B_WRITE = 0x100,
	B_ASYNC = 0x400
};
enum { OPERATION_MASK = 0xff, OPERATION_READ = 0, OPERATION_WRITE = 1 };
enum {
	MAPPING_FLAGS = 3,
	PAGE_BITS = 12,
	MINOR_BITS = 20,
	FORMAT_MASK = 0170000,
	FORMAT_REGULAR = 0100000
};
enum { TRANSFER_ARGUMENTS = 3, CALL_IS_DIRECT = 1 << 17, LINUX_EIO = 5 };

struct transfer {
	struct dif_bufinfo buffer;
	uint64_t unfinished; /* bytes */
	uint64_t device;
	uint64_t inode; /* 0 if it is for no file */
	uint64_t dentry;
	uint64_t mount; /* 0 until one is known */
	uint64_t offset;
	uint64_t open_flags;
};

static struct transfer *transfer_of(uint64_t note)
{
	return NOTE(note, struct transfer);
}

/* ---- Which file a request is for ---- */

/* The address may be anything. Gives the inode if it is the address_space of a regular file. */
static uint64_t host_of(uint64_t mapping)
{
	const uint64_t inode = KERNEL_U64(mapping, address_space, host);

	return inode && KERNEL_U64(inode, inode, i_mapping) == mapping &&
			       (KERNEL_U32(inode, inode, i_mode) & FORMAT_MASK) == FORMAT_REGULAR
		       ? inode
		       : 0;
}

/* False unless the address is that of an open regular file, with this inode if one is known. */
ROUTINE uint64_t take_open_file(uint64_t note, uint64_t file)
{
	struct transfer *transfer = transfer_of(note);
	const uint64_t inode = host_of(KERNEL_U64(file, file, f_mapping));
	const uint64_t dentry = KERNEL_U64(file, file, f_path.dentry);

	if (!inode || KERNEL_U64(dentry, dentry, d_inode) != inode ||
	    (transfer->inode && transfer->inode != inode))
		return false;
	transfer->inode = inode;
	transfer->dentry = dentry;
	transfer->mount = KERNEL_U64(file, file, f_path.mnt);
	transfer->open_flags = KERNEL_U32(file, file, f_flags);
	return true;
}

/* A page knows only its inode. The call that is under way may have the file open. */
ROUTINE uint64_t take_cached_file(uint64_t note)
{
	struct transfer *transfer = transfer_of(note);

	if (!take_open_file(note, file_of(bpf_get_current_task(), (uint32_t)user_registers()->rdi)))
		transfer->dentry = KERNEL_U64(transfer->inode, inode, i_dentry.first) -
				   KERNEL_OFFSET_2(dentry, d_alias, d_u.d_alias);
	return 0;
}

/*
 * holder may be anything, or one of iomap's structs for direct I/O, which start with the address
 * of a struct kiocb.
 */
ROUTINE uint64_t take_direct_file(uint64_t note, uint64_t holder)
{
	const uint64_t call = kernel_read(holder, WORD);

	if (!(KERNEL_U32(call, kiocb, ki_flags) & CALL_IS_DIRECT) ||
	    !take_open_file(note, KERNEL_U64(call, kiocb, ki_filp)))
		return false;
	transfer_of(note)->offset = KERNEL_U64(call, kiocb, ki_pos);
	return true;
}

/*
 * One call may take many requests, and its struct iomap_dio counts the bytes that they and the
 * file's holes have covered. iomap used to count a request before it submitted it. The change that
 * ended this also brought bounce buffers, by whose function the two ways are told apart.
 */
static uint64_t bytes_before(const struct transfer *transfer, uint64_t holder)
{
	const uint64_t size = KERNEL_OPTIONAL_OFFSET(iomap_dio, size);

	if (size == KERNEL_LACKS)
		return 0;
	return kernel_read(holder + size, WORD) -
	       (KERNEL_HAS_FUNCTION(bio_iov_iter_bounce) ? 0 : transfer->buffer.b_bcount);
}

/*
 * Only a folio's first page knows its file. Each of the others has an odd word that leads there:
 * the address plus 1, or in newer kernels a mask for its own address.
 */
static uint64_t folio_of(uint64_t page)
{
	const uint64_t link =
		kernel_read(page + KERNEL_OFFSET_2(page, compound_info, compound_head), WORD);

	if (link % 2 == 0)
		return page;
	return link >> 32 == UINT32_MAX ? page & link : link - 1;
}

/* A piece that a stacked device has split off starts part of the way into its vectors. */
ROUTINE uint64_t take_paged_file(uint64_t note, uint64_t bio)
{
	struct transfer *transfer = transfer_of(note);
	const uint64_t vector = KERNEL_U64(bio, bio, bi_io_vec) +
				KERNEL_U32(bio, bio, bi_iter.bi_idx) * KERNEL_SIZE(bio_vec);
	const uint64_t start =
		KERNEL_U32(vector, bio_vec, bv_offset) +
		kernel_read(bio + KERNEL_OFFSET_2(bio, bi_iter.bi_offset, bi_iter.bi_bvec_done), 4);
	const uint64_t page =
		KERNEL_U64(vector, bio_vec, bv_page) + (start >> PAGE_BITS) * KERNEL_SIZE(page);
	const uint64_t folio = folio_of(page);
	const uint64_t mapping = KERNEL_U64(folio, folio, mapping);

	if (mapping & MAPPING_FLAGS)
		return B_PHYS;
	transfer->inode = host_of(mapping);
	if (!transfer->inode)
		return 0;

	const uint64_t index = KERNEL_U64(folio, folio, index) + (page - folio) / KERNEL_SIZE(page);

	transfer->offset = (index << PAGE_BITS) + start % (1 << PAGE_BITS);
	take_cached_file(note);
	return B_PAGEIO;
}

/* Returns B_PHYS, B_PAGEIO or 0. Direct I/O comes first: its buffer may be another file's pages. */
ROUTINE uint64_t find_file(uint64_t note, uint64_t bio)
{
	const uint64_t embedded_at = KERNEL_OPTIONAL_OFFSET(iomap_dio_simple, bio);
	const uint64_t holder = KERNEL_U64(bio, bio, bi_private);

	/* This kind is for a call that takes one request. */
	if (embedded_at != KERNEL_LACKS && take_direct_file(note, bio - embedded_at))
		return B_PHYS;
	if (!take_direct_file(note, holder))
		return take_paged_file(note, bio);
	transfer_of(note)->offset += bytes_before(transfer_of(note), holder);
	return B_PHYS;
}

/* ---- The arguments ---- */

ROUTINE uint64_t describe_device(struct workspace *work, uint64_t note)
{
	static const char directory[WORD] __attribute__((aligned(WORD))) = "/dev/";
	const struct transfer *transfer = transfer_of(note);
	const uint64_t place = scratch_take_zeros(work, sizeof(struct dif_devinfo));
	const uint64_t disk = KERNEL_U64(transfer->device, block_device, bd_disk);
	struct dif_devinfo *info = workspace_at(work, place);

	if (!place)
		return 0;
	info->dev_major = (int32_t)device_major(transfer->buffer.b_edev);
	info->dev_minor = info->dev_instance = (int32_t)device_minor(transfer->buffer.b_edev);
	bpf_probe_read_kernel_str(info->dev_name, DIF_NAME_SIZE,
				  (const void *)(disk + KERNEL_OFFSET(gendisk, disk_name)));
	bpf_probe_read_kernel_str(
		info->dev_statname, DIF_NAME_SIZE,
		(const void *)KERNEL_U64(transfer->device, block_device, bd_device.kobj.name));
	__builtin_memcpy(info->dev_pathname, directory, WORD);
	bpf_probe_read_kernel_str(info->dev_pathname + sizeof("/dev"), DIF_NAME_SIZE,
				  info->dev_statname);
	return scratch_address(place);
}

/* The request keeps the inode alive, but neither the name nor the mount. */
static bool find_name(struct workspace *work, struct transfer *transfer)
{
	if (!transfer->inode || KERNEL_U64(transfer->dentry, dentry, d_inode) != transfer->inode)
		return false;
	if (KERNEL_U64(transfer->mount, vfsmount, mnt_sb) !=
	    KERNEL_U64(transfer->inode, inode, i_sb))
		transfer->mount = find_mount(work, transfer->dentry);
	return transfer->mount != 0;
}

ROUTINE uint64_t set_transfer_arguments(struct workspace *work, uint64_t note)
{
	struct transfer *transfer = transfer_of(note);

	if (!SETTING(reads_arguments))
		return 0;

	const bool has_name = find_name(work, transfer);

	work->scratch_used = 0;
	work->argument_count = TRANSFER_ARGUMENTS;
	work->arguments[0] = address_of(work, &transfer->buffer);
	work->arguments[1] = describe_device(work, note);

	struct dif_fileinfo *info = workspace_at(work, SETTING(scratch) + work->scratch_used);

	work->arguments[2] = describe_path(work, transfer->mount, has_name ? transfer->dentry : 0);
	if (work->arguments[2]) {
		info->fi_offset = has_name ? (int64_t)transfer->offset : -1;
		info->fi_oflags = (int32_t)transfer->open_flags;
	}
	return 0;
}

static void fire_transfer(void *context, enum system_probe probe, uint64_t note)
{
	struct workspace *work = table_entry(probe) ? firing_open_as(current_ids()) : NULL;

	if (!work)
		return;
	set_transfer_arguments(work, note);
	firing_run(work, context, table_entry(probe));
	firing_close(work);
}

/* ---- Start ---- */

/* From the kernel's own form to that of stat(2). */
static uint64_t device_number(uint64_t device)
{
	const uint64_t number = KERNEL_U32(device, block_device, bd_dev);
	const uint64_t minor = number & ((1 << MINOR_BITS) - 1);

	return (minor & 0xff) | number >> MINOR_BITS << 8 | (minor & ~UINT64_C(0xff)) << 12;
}

ROUTINE uint64_t note_transfer(uint64_t note, uint64_t bio, uint64_t flags)
{
	struct transfer *transfer = transfer_of(note);
	struct dif_bufinfo *buffer = &transfer->buffer;
	const bool reads = (flags & OPERATION_MASK) == OPERATION_READ;
	const bool is_async = reads ? flags >> KERNEL_ENUMERATOR(req_flag_bits, __REQ_RAHEAD) & 1
				    : ~flags >> KERNEL_ENUMERATOR(req_flag_bits, __REQ_SYNC) & 1;

	__builtin_memset(transfer, 0, sizeof(*transfer));
	transfer->device = KERNEL_U64(bio, bio, bi_bdev);
	transfer->unfinished = KERNEL_U32(bio, bio, bi_iter.bi_size);
	buffer->b_bcount = buffer->b_bufsize = transfer->unfinished;
	buffer->b_addr = bio;
	buffer->b_blkno = buffer->b_lblkno =
		KERNEL_U64(bio, bio, bi_iter.bi_sector) -
		KERNEL_U64(transfer->device, block_device, bd_start_sect);
	buffer->b_iodone = KERNEL_U64(bio, bio, bi_end_io);
	buffer->b_edev = device_number(transfer->device);
	buffer->b_flags = B_BUSY | (reads ? B_READ : B_WRITE) | (is_async ? B_ASYNC : 0);
	buffer->b_flags |= (int32_t)find_file(note, bio);
	return 0;
}

int fire_bio_start(struct bpf_raw_tracepoint_args *context)
{
	const uint64_t bio = context->args[0], flags = KERNEL_U32(bio, bio, bi_opf);

	/* The end of this bio's last use may have been missed. */
	note_remove(note_find(bio));
	if ((flags & OPERATION_MASK) > OPERATION_WRITE || !KERNEL_U32(bio, bio, bi_iter.bi_size) ||
	    !is_tracing() || current_ids() == IDS_OUTSIDE)
		return 0;

	const uint64_t note = note_add(bio);

	if (note) {
		note_transfer(note, bio, flags);
		fire_transfer(context, IO_START, note);
	}
	if (!table_entry(IO_DONE))
		note_remove(note);
	return 0;
}

/* ---- Done ---- */

/* status is a blk_status_t. */
ROUTINE uint64_t note_status(uint64_t note, uint64_t status)
{
	/* EOPNOTSUPP, ETIMEDOUT, ENOSPC, ENOLINK, EREMOTEIO, EBADE, ENODATA, EILSEQ, ENOMEM */
	static const uint8_t codes[] = { 0, 95, 110, 28, 67, 121, 52, 61, 84, 12, LINUX_EIO };
	struct dif_bufinfo *buffer = &transfer_of(note)->buffer;

	if (status) {
		buffer->b_flags |= B_ERROR;
		buffer->b_error = codes[at_most(status, COUNT_OF(codes) - 1)];
		buffer->b_resid = buffer->b_bcount;
	}
	return 0;
}

/* From a driver that takes bios as they are, and for a bio that fails before any driver has it. */
int fire_bio_done(struct bpf_raw_tracepoint_args *context)
{
	const uint64_t bio = context->args[1], note = note_find(bio);

	if (note) {
		note_status(note, kernel_read(bio + KERNEL_OFFSET(bio, bi_status), 1));
		transfer_of(note)->buffer.b_flags |= B_DONE;
		fire_transfer(context, IO_DONE, note);
		note_remove(note);
	}
	return 0;
}

/*
 * How far the walk over the bios of a struct request has got. It lies past the probe's arguments.
 */
struct completion {
	uint64_t bio;
	uint64_t bytes;
	uint64_t status;
	uint64_t finished; /* the note that the last firing was for */
};

static struct completion *completion_of(struct workspace *work)
{
	return (struct completion *)&work->arguments[TRANSFER_ARGUMENTS];
}

/* Steps over one bio. A piece that was split off points to the whole, which ends with its last. */
ROUTINE uint64_t complete_next_bio(struct workspace *work)
{
	struct completion *completion = completion_of(work);
	const uint64_t bio = completion->bio;

	note_remove(completion->finished);
	if (!bio || !completion->bytes)
		return false;

	const uint64_t own = note_find(bio);
	const uint64_t note = own ? own : note_find(KERNEL_U64(bio, bio, bi_private));
	const uint64_t bytes = min_u64(KERNEL_U32(bio, bio, bi_iter.bi_size), completion->bytes);

	completion->bio = KERNEL_U64(bio, bio, bi_next);
	completion->bytes -= bytes;
	completion->finished = 0;
	if (!note)
		return true;
	note_status(note, completion->status);
	if (__sync_fetch_and_add(&transfer_of(note)->unfinished, -bytes) != bytes)
		return true;
	completion->finished = note;
	transfer_of(note)->buffer.b_flags |= B_DONE;
	set_transfer_arguments(work, note);
	probe_begin(work, table_entry(IO_DONE));
	return true;
}

/* The block layer merges bios into a struct request, and completes so many of its bytes at once. */
int fire_request_done(struct bpf_raw_tracepoint_args *context)
{
	struct workspace *work = firing_open_as(current_ids());

	if (!work)
		return 0;
	*completion_of(work) =
		(struct completion){ .bio = KERNEL_U64(context->args[0], request, bio),
				     .bytes = (uint32_t)context->args[2],
				     .status = (uint8_t)context->args[1] };
	firing_run_series(work, context);
	firing_close(work);
	return 0;
}
