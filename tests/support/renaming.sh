# shellcheck shell=bash disable=SC2016
# What execname is, on both engines, in a process that renames itself.

# names PROBE PREDICATE [FLAG...]: execname at each firing.
names() {
	trace "$1 /pid == \$target && $2/ { printf(\"%s \", execname); }" "$PROGRAMS/renaming" -x temporal "${@:3}" 2>&1
}

at_steps='renaming second second second third longer-than-the '
is 'pid probes' "$(names 'pid$target:a.out:step:entry' 1)" "$at_steps"
is 'syscall probes' "$(names syscall::close:entry '(int)arg0 < 0' -x patchafter=never)" "$at_steps"
is 'patched system calls' "$(names syscall::close:entry '(int)arg0 < 0' -x patchafter=0)" "$at_steps"
is 'the name changes within the call' "$(names 'syscall::prctl:entry, syscall::prctl:return' 'execname != "third" && tid == pid')" \
	'renaming second second second second longer-than-the '
is 'proc probes' "$(names proc:::exit 1)" 'longer-than-the '
is 'pr_fname agrees' "$(names 'pid$target:a.out:step:entry' 'curpsinfo->pr_fname == execname')" "$at_steps"
is 'a long constant matches the new name' "$(names 'pid$target:a.out:step:entry' 'execname == "longer-than-the-kernel-keeps"')" \
	'longer-than-the-kernel-keeps '
is 'samples' "$(names profile-997 1 | tr ' ' '\n' | grep . | sort -u | tr '\n' ' ')" 'longer-than-the renaming second third '
