/* The text of --help and --list-options. The bash completion reads both. */
#include "cmd/usage.h"

#include <dtrace/ext.h>

void print_usage(FILE *out)
{
	fputs("Usage: dtrace [OPTION]... [ARGUMENT]...\n"
	      "Compile D programs and trace with them. ARGUMENTs become $1, $2 and so on.\n"
	      "\n"
	      "What to run (each may be repeated):\n"
	      "  -s FILE          a script; - is standard input\n"
	      "  -n CLAUSE        [[[provider:]module:]function:]name [/predicate/] [{ actions }]\n"
	      "  -f CLAUSE        the same, with a description that ends at the function\n"
	      "  -m CLAUSE        at the module\n"
	      "  -P CLAUSE        at the provider\n"
	      "  -i CLAUSE        with a probe's number\n"
	      "  --load-dof FILE  a DOF image, in place of all these\n"
	      "\n"
	      "What to trace (the first is $target):\n"
	      "  -c COMMAND       start a command, and stop when it exits\n"
	      "  -p PID           attach to a process, and stop when it exits\n"
	      "\n"
	      "Testing:\n"
	      "  --record FILE    trace as usual, and save the events\n"
	      "  --sim FILE       run on the simulator, with the events in FILE\n"
	      "  --test PATH...   simulate each NAME.d, and compare its output with NAME.out\n"
	      "  --update         with --test, rewrite NAME.out\n"
	      "\n"
	      "In place of tracing:\n"
	      "  -l               list the probes that match, or all of them\n"
	      "  -e               only compile\n"
	      "  --emit-dof FILE  compile, and write the DOF image\n"
	      "  --dump-dof FILE  describe the DOF in a raw, ELF or Mach-O file\n"
	      "  --list-options   list the options of -x, with the values that each takes\n"
	      "  -V, --version    show the version of D, or of this toolchain\n"
	      "  --help           show this text\n"
	      "\n"
	      "Building static probes from the provider file given with -s:\n"
	      "  -h               write a header, to NAME.h or the file given with -o\n"
	      "  -G [OBJECT]...   write an object to link beside these, to NAME.o or with -o\n"
	      "  -32, -64         with -G, the object's data model\n"
	      "\n"
	      "Output:\n"
	      "  -q               print only what the program asks for\n"
	      "  -F               indent function entries and returns\n"
	      "  -o FILE          append to FILE in place of standard output\n"
	      "  -v               report stability; with -l, argument types too\n"
	      "  -S               show the DIF on standard error\n"
	      "\n"
	      "Compiling:\n"
	      "  -C               run the C preprocessor first\n"
	      "  -D NAME[=VALUE]  with -C, define a macro\n"
	      "  -U NAME          with -C, undefine one\n"
	      "  -I DIR           with -C, look for headers in DIR\n"
	      "  -H               with -C, name each header that is read\n"
	      "  -X a|c|s|t       with -C, the dialect: s is traditional C, the rest ISO C\n"
	      "  -L DIR           load the D libraries in DIR\n"
	      "  -Z               allow descriptions that match no probe\n"
	      "\n"
	      "Running:\n"
	      "  -b SIZE          the size of each trace buffer\n"
	      "  -w               allow destructive actions\n"
	      "  -x NAME[=VALUE]  set an option, such as engine=sim or strsize=1k\n"
	      "\n"
	      "The status is 0, or what exit() gave; 1 after a failure; 2 for wrong usage.\n"
	      "\n"
	      "Count the system calls of a command, with no privilege:\n"
	      "  dtrace -n 'syscall:::entry /pid == $target/ { @[probefunc] = count(); }' -c ls\n"
	      "The manual page dtrace(1) has more.\n",
	      out);
}

static int print_option(const char *name, const char *form, void *out)
{
	return fprintf(out, "%s%s%s\n", name, form ? "=" : "", form ? form : "") < 0;
}

void print_options(FILE *out)
{
	dtrace_option_iter(print_option, out);
}
