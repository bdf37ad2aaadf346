/* Where patches go, for functions of this very program, and what a damaged ELF file does. */
#include <errno.h>
#include <string.h>

#include "driver/user/plan.h"
#include "tests/support/suite.h"

/* The ud2s stand for neighbours: they leave a function no padding in reach but its own. */
#define NEIGHBOURS ".rept 70; ud2; .endr\n"
#define FUNCTION(name, body)                                                                       \
	__asm__(".pushsection .text\n.p2align 9,0xf4\n" NEIGHBOURS ".type " #name                  \
		",@function\n" #name ":\n" body "\n.size " #name ",.-" #name "\n" NEIGHBOURS       \
		".popsection")

FUNCTION(roomy, "push %rbx; mov %rdi,%rbx; add %rsi,%rbx; mov %rbx,%rax; inc %rax; pop %rbx; ret");
FUNCTION(padded, "ret; nopl 0(%rax,%rax)");
FUNCTION(unpadded, "xor %eax,%eax; ret");
FUNCTION(early_target, "xor %eax,%eax; 1: inc %rax; cmp %rdi,%rax; .byte 0x72,-8; ret"); /* jb 1b */
FUNCTION(early_return_address, "call *%rdi; mov $1,%eax; ret");
FUNCTION(early_system_call, "xor %eax,%eax; syscall; mov $1,%eax; ret");
FUNCTION(unresolved, "mov %rdi,%rax; add %rsi,%rax; jmp *%rax");
FUNCTION(pointer_jump, "mov (%rdi),%rax; mov 8(%rax),%rax; jmp *%rax");
FUNCTION(begins_with_call, "syscall; ret");
FUNCTION(hopper, "xor %eax,%eax; 1: add $1,%rax; jb 1b; jc 2f; ret; .nops 6; 2: ret");
FUNCTION(hops_back, "jmp 1f; .nops 6; 1: xor %eax,%eax; ret");
FUNCTION(shares_padding, "jc 1f; jz 2f; 1: ret; .nops 9; 2: xor %eax,%eax; ret");
FUNCTION(scant_padding, "xor %eax,%eax; 1: add $1,%rax; jb 1b; jc 2f; ret; .nops 5; 2: ret");
FUNCTION(live_padding, "xor %eax,%eax; 1: add $1,%rax; jb 1b; jc 2f; .nops 8; 2: ret");
FUNCTION(entered_padding, "xor %eax,%eax; 1: add $1,%rax; jb 1b; jc 2f; ret; nop; 2: .nops 8; ret");
FUNCTION(data_like_padding,
	 "xor %eax,%eax; 1: add $1,%rax; jb 1b; ret; .fill 8,1,0xcc; .long 0x01010101");
FUNCTION(read_padding,
	 "xor %eax,%eax; 1: add 3f(%rip),%rax; jb 1b; jc 2f; ret; 3: .fill 8,1,0xcc; 2: ret");
FUNCTION(read_return,
	 "xor %eax,%eax; 1: add 3f(%rip),%rax; jb 1b; jc 2f; ret; 3: ret; .fill 7,1,0xcc; 2: ret");
FUNCTION(read_tail, "mov 2f(%rip),%eax; jc 1f; 1: ret; 2: .fill 4,1,0xcc");
FUNCTION(skipped_trap, "xor %eax,%eax; 1: add $1,%rax; jb 1b; jc 2f; ud2; .nops 8; 2: ret");
FUNCTION(early_trap, "push %rbx; ud2; .nops 4; pop %rbx; ret");
FUNCTION(one_byte, "push %rbx; 1: add $1,%rax; jb 1b; jc 2f; ret; .nops 8; 2: ret");

/* Each patch is its offset, then J for a jump, B for a breakpoint, H for a hop or L for a landing.
 */
static const struct {
	const char *function;
	bool is_return;
	const char *patches;
} rows[] = {
	{ "roomy", false, "0J" },
	{ "roomy", true, "10J" },
	{ "padded", true, "0J" },
	{ "unpadded", false, "0B" },
	{ "unpadded", true, "0B" },
	{ "early_target", false, "0B" },
	{ "early_target", true, "5J" },
	{ "early_return_address", false, "0B" },
	{ "early_system_call", false, "0B" },
	{ "unresolved", false, "0B" },
	{ "pointer_jump", false, "0J" },
	{ "pointer_jump", true, "3J" },
	{ "begins_with_call", false, "" },
	{ "hopper", false, "0H12L" },
	{ "hops_back", true, "2L8H" },
	{ "shares_padding", true, "4J9L14H" },
	{ "scant_padding", false, "0B" },
	{ "live_padding", false, "0B" },
	{ "entered_padding", false, "0B" },
	{ "data_like_padding", false, "0B" },
	{ "read_padding", false, "0B" },
	{ "read_return", false, "0B" },
	{ "read_tail", true, "8B" },
	{ "skipped_trap", false, "0B" },
	{ "early_trap", false, "0B" },
	{ "one_byte", false, "0B" },
};

static struct object *open_self(void)
{
	struct error error;
	struct object *object = object_open("/proc/self/exe", &error);

	ck_assert_ptr_nonnull(object);
	return object;
}

static char letter_of(const struct patch *patch)
{
	if (patch->is_breakpoint)
		return 'B';
	return patch->is_landing ? 'L' : patch->hop ? 'H' : 'J';
}

START_TEST(places_patches)
{
	struct object *object = open_self();
	uint64_t start = object_address_of(object, rows[_i].function);
	struct plan_request request = { .symbol = object_symbol_at(object, start),
					.entry = 1,
					.point = rows[_i].is_return ? POINT_RETURN : POINT_ENTRY };
	struct plan_report report = { 0 };
	struct buffer found = { 0 };
	struct plan plan = { 0 };

	ck_assert_str_eq(request.symbol->name, rows[_i].function);
	ck_assert(plan_build(&plan, object, 0, &request, 1, &report));
	VECTOR_EACH (patch, &plan.patches)
		buffer_printf(&found, "%d%c", (int)(patch->address - start), letter_of(patch));
	ck_assert_str_eq(buffer_text(&found), rows[_i].patches);
	ck_assert_uint_eq(report.breakpoints.count, strchr(rows[_i].patches, 'B') != NULL);
	ck_assert_uint_eq(report.skipped.count, *rows[_i].patches == '\0');
	buffer_free(&found);
	plan_free(&plan);
	object_close(object);
}

START_TEST(refuses_what_is_not_elf)
{
	static const char *const paths[] = { "/", "/dev/null", "/etc/passwd" };
	struct error error;

	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		ck_assert_ptr_null(object_open(paths[i], &error));
		ck_assert_int_eq(error.code, ENOEXEC);
	}
}

/* Returns how many patches there are. They must be in order, and within the module. */
static size_t plan_everything(struct object *object)
{
	VECTOR(struct plan_request) requests = { 0 };
	struct plan_report report = { 0 };
	struct plan plan = { 0 };
	uint64_t end = 0;

	ck_assert(object_load_symbols(object));
	VECTOR_EACH (symbol, &object->symbols)
		for (uint32_t i = 0; i < 2 && symbol_is_callable(symbol); i++)
			ck_assert(vector_push(
				&requests,
				(struct plan_request){ .symbol = symbol,
						       .entry = i + 1,
						       .point = i ? POINT_RETURN : POINT_ENTRY }));
	ck_assert(plan_build(&plan, object, 0, requests.items, requests.count, &report));
	VECTOR_EACH (patch, &plan.patches) {
		ck_assert_uint_ge(patch->address, end);
		end = patch->address + patch_size(patch);
	}
	size_t count = plan.patches.count;
	plan_free(&plan);
	vector_free(&requests);
	return count;
}

START_TEST(survives_damage)
{
	struct buffer path = { 0 }, file = { 0 }, copy = { 0 };
	uint64_t random = 1;
	struct error error;

	buffer_printf(&path, "%s/tests/programs/unwind",
		      getenv("BUILD") ? getenv("BUILD") : "build");
	FILE *stream = fopen(buffer_text(&path), "r");
	ck_assert(stream && buffer_read(&file, stream, SIZE_MAX / 2) == 0);
	fclose(stream);

	for (int round = 0; round < 300; round++) {
		buffer_truncate(&copy, 0);
		buffer_append(&copy, file.bytes, file.size);
		for (int i = 0; i < round; i++) {
			random = random * 6364136223846793005 + 1442695040888963407;
			copy.bytes[(random >> 33) % copy.size] = (char)(random >> 24);
		}
		struct object *object = object_open_image(copy.bytes, copy.size, &error);
		size_t count = object ? plan_everything(object) : 0;
		ck_assert(round > 0 || count > 10);
		object_close(object);
	}
	buffer_free(&path);
	buffer_free(&file);
	buffer_free(&copy);
}

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, places_patches, rows);
	tcase_add_test(tests, refuses_what_is_not_elf);
	tcase_add_test(tests, survives_damage);
}
