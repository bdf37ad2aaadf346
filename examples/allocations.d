#!/usr/bin/env -S dtrace -s
/*
 * Shows the stacks that ask the C library for the most memory, with the greatest last. The operand
 * says how many to show, and is 10 if left out. Memory counts whether or not it is freed later.
 *
 *	dtrace -s allocations.d -c 'ls -lR /usr/include'
 *	dtrace -s allocations.d -p PID 3
 *
 * Privilege: none.
 */
#pragma D option quiet
#pragma D option defaultargs

/* Given no block, realloc() calls malloc(), which must not count a second time. */
pid$target:libc:malloc:entry, pid$target:libc:calloc:entry, pid$target:libc:realloc:entry,
pid$target:libc:aligned_alloc:entry, pid$target:libc:posix_memalign:entry
/probefunc != "realloc" || arg0 != 0/
{
	this->size = probefunc == "malloc" ? arg0 : probefunc == "calloc" ? arg0 * arg1 :
	    probefunc == "posix_memalign" ? arg2 : arg1;
	@bytes[ustack()] = sum(this->size);
	@total = sum(this->size);
	@calls = count();
}

END
{
	trunc(@bytes, $1 ? $1 : 10);
	printa("%@d bytes from%-4k\n", @bytes);
	printa("%@d bytes in all, in %@d calls\n", @total, @calls);
}
