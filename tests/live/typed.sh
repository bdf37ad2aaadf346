#!/bin/bash
# args[] of pid probes, typed from DWARF.
# shellcheck disable=SC2154
source "$(dirname "$0")/../support/live.sh"

members='pid$target::visit:entry { this->n = args[0]->next;
	printf("%s %s %s %d %d %d %d %d %d\n", stringof(args[0]->name), stringof(this->n->name), stringof(this->n->tag),
		this->n->low, this->n->high, this->n->colour, this->n->grid[1][2], this->n->bytes[1], args[1]); }'
values='first second two 5 -200 5 6 1 -3'

for program in typed typed-dwarf4; do
	expect_like "$program: members need no declaration" 0 "^$values\$" "$NO_COMPLAINT" trace "$members" "$PROGRAMS/$program"
done

# reads NAME OUTPUT SCRIPT
reads() {
	expect_like "$1" 0 "^$2\$" "$NO_COMPLAINT" trace "$3" "$PROGRAMS/typed"
}

reads 'a result' second 'pid$target::visit:return { printf("%s", stringof(args[1]->name)); }'
reads 'floating point takes no integer register' '1 4 77' \
	'pid$target::mixed:entry { printf("%d %d %d", args[1], args[5], args[8]); }'
reads 'a large result takes the first, and probes agree on types' '1 258' '
	pid$target::visit:entry { self->node = args[0]->next; }
	pid$target::build:entry { printf("%d %d", self->node == args[0], args[0]->whole); }'
reads 'print()' '.*struct node \{.*tag = \[ "two" \].*colour = GREEN.*' 'pid$target::build:entry { print(*args[0]); }'
reads 'a translator' 7 'struct node { char *name; char rest[40]; long whole; }; typedef struct { int length; } info_t;
	translator info_t < userland struct node *n > { length = strlen(stringof(n->name)) + 1; };
	pid$target::build:entry { trace(xlate<info_t>(args[0]).length); }'
expect_like 'a bad pointer is a fault' 0 '^$' 'invalid address \(0x0\)' \
	trace 'pid$target::build:entry { trace(args[0]->next->name); }' "$PROGRAMS/typed"
reads 'a misaligned result takes a register too' '1 2' 'pid$target::pack:entry { printf("%d %d", args[0], args[1]); }'
expect_like 'a float is out of reach' 1 '^$' 'cannot be read: some of it is in a register' \
	trace 'pid$target::mixed:entry { trace(args[0]); }' "$PROGRAMS/typed"
reads 'members with the names of keywords, and a bit-field of an enum' '12 13 3' \
	'pid$target::odd_members:entry { printf("%d %d %d", args[0]->self, args[0]->this, args[0]->level); }'
expect_like 'a wide integer is not taken for its address' 1 '^$' 'invalid cast' \
	trace 'pid$target::odd_members:entry { trace((long)args[0]->wide); }' "$PROGRAMS/typed"
if command -v clang >/dev/null; then
	echo '__attribute__((noinline)) int skips(int a, int unused, int c) { __asm__ volatile(""); return a + c; }
		int main(int count, char **words) { return skips(count, 77, count + 1) != 3; }' | clang -g -O2 -x c -o skips -
	expect_like 'an argument that clang does not pass' 1 '^$' 'its callers may not pass it' \
		trace 'pid$target::skips:entry { trace(args[1]); }' ./skips
	expect_like 'leaves the next readable' 0 '^2$' "$NO_COMPLAINT" trace 'pid$target::skips:entry { trace(args[2]); }' ./skips
else
	skip 'an argument that clang does not pass' 'clang is not installed'
fi
for function in foreign foreign_large foreign_pair foreign_copy; do
	expect_like "so is an unoptimised ms_abi function: $function" 1 '^$' 'another calling convention' \
		trace "pid\$target::$function:entry { trace(args[0]); }" "$PROGRAMS/typed-dwarf4"
done

# passes NAME OUTPUT PROBE FORMAT VALUES
passes() {
	expect_like "$program: $1" 0 "^$2\$" "$NO_COMPLAINT" trace "pid\$target:a.out:$3 { printf(\"$4\", $5); }" "$PROGRAMS/$program"
}

for program in passing passing-unoptimised; do
	passes 'structs by value' '1 2 4 5 6' structs:entry '%d %d %d %d %d' \
		'args[0].first, args[0].second, args[3].words[2], args[4].high, args[5]'
	passes 'after wide numbers' 44 wide:entry %d 'args[3]'
	passes 'on the stack' '6 7 9' crowded:entry '%d %d %d' 'args[5].second, args[6], args[8]'
	passes 'a small result takes no register' 8 make_small:entry %d 'args[0]'
	passes 'and can be read' '8 9' make_small:return '%d %d' 'args[1].low, args[1].high'
	passes 'a defaulted copy is trivial' 11 make_plain:entry %d 'args[0]'
	passes "a member's destructor is not" 12 make_holder:entry %d 'args[0]'
	passes 'such a result is a pointer' 12 make_holder:return %d 'args[1]->owner.value'
	passes 'as is such an argument' '13 14' take_owner:entry '%d %d' 'args[0]->value, args[1]'
	passes 'a parameter pack' '1 20 a' '*gather*:entry' '%d %d %c' 'args[0], args[1], args[2]'
done

named='typedef struct { string name; } info_t;
	translator info_t < struct node *n > { name = stringof(n->next->name); };
	self node_t *kept;
	node_t copy;
	pid$target::visit:entry { self->kept = args[0]; copy = *self->kept->next;
		printf("%s %s %d %d %d %d %d", xlate <info_t *>(args[0])->name, stringof(((node_t *)arg0)->name), copy.whole,
			sizeof(node_t), offsetof(struct node, tag), GREEN, sizeof(enum colour)); }'
named_values='second first 258 56 16 5 4'
echo "$named" >named.d
expect_like "a script names the program's types" 0 "^$named_values\$" "$NO_COMPLAINT" \
	"${USER_DTRACE[@]}" -qs named.d -c "$PROGRAMS/typed"
reads "in illumos's spellings too" 'first 56 32 5' 'this pid`node_t *n;
	pid$target::visit:entry { this->n = (pid`node_t *)copyin(arg0, sizeof(struct pid`node));
		printf("%s %d %d %d", copyinstr((uintptr_t)this->n->name), sizeof(pid$target`a.out`node_t),
			sizeof(struct pid`typed`large), pid`GREEN); }'
reads 'print() of a cast' '.*tag = \[ "two" \].*' 'pid$target::build:entry { print(*(struct node *)arg1); }'
reads "the script's own names come first" '4 1 3' 'struct large; struct large { char c; };
	pid$target::visit:entry { node_t = 1; GREEN = 3; printf("%d %d %d", sizeof(node_t), sizeof(struct large), GREEN); }'
expect_like 'an unknown struct stays incomplete' 1 '^$' 'no struct missing definition' \
	trace 'BEGIN { trace(((struct missing *)arg0)->x); }' "$PROGRAMS/typed"

opaque='pid$target::use:entry { printf("%x %d %d\n", args[0]->across, args[0]->state.other[1], args[1]->first); print(*args[0]); }'
opaque_values='^55 8 1.*across :7 = 0x55.*nine_bytes :63 = 0x4000000000000001'
expect_like "another unit's struct, with packed bit-fields" 0 "$opaque_values" "$NO_COMPLAINT" trace "$opaque" "$PROGRAMS/opaque"
expect_like 'a name with two definitions is not guessed at' 1 '^$' 'several different definitions of struct state' \
	trace 'BEGIN { trace(sizeof(struct pid`state)); }' "$PROGRAMS/opaque"
"$DTRACE" --record opaque.jsonl -qn "$opaque" -c "$PROGRAMS/opaque" >/dev/null 2>&1
expect_like 'a recording carries what was looked up' 0 "$opaque_values" '^$' "$DTRACE" --sim opaque.jsonl -qn "$opaque"
"$DTRACE" --emit-dof named.dof -qn 'BEGIN { trace(sizeof(node_t)); }' -c "$PROGRAMS/typed"
expect_like 'an image with no pid probe still rests on its build' 1 '^$' 'types of another build' \
	"$DTRACE" --load-dof named.dof -c "$PROGRAMS/typed-dwarf4"

later='pid$target:libplugin:plugin_work:entry /args[0] == 1/ { printf("%d", sizeof(args[0])); }'
mkdir elsewhere && cp "$PROGRAMS/plugins" elsewhere
expect_like 'a library that is loaded later, beside the program' 0 '4$' '' \
	trace "$later" "$PROGRAMS/plugins $PROGRAMS/libplugin.so" -Z <<<load
expect_like 'or where it cannot be found' 1 '^$' 'no probe yet.*moduledir' \
	trace "$later" "elsewhere/plugins $PROGRAMS/libplugin.so" -Z <<<load
expect_like 'until it is pointed out' 0 '4$' '' \
	trace "$later" "elsewhere/plugins $PROGRAMS/libplugin.so" -Z -x moduledir="$PROGRAMS" <<<load
expect_like '-lv' 0 'args\[0\]: userland node_t \*.*args\[1\]: signed char' '^$' \
	"${USER_DTRACE[@]}" -lvn 'pid$target::visit:entry' -c "$PROGRAMS/typed"

"$DTRACE" --record run.jsonl -qn "$members" -c "$PROGRAMS/typed" >/dev/null 2>&1
expect 'a recording carries the types' 0 "$values" '' "$DTRACE" --sim run.jsonl -qn "$members"
sed -i 's/"types":\[\["",0,0,0,0\],\["",5,[0-9]*,[0-9]*,/"types":[["",0,0,0,0],["",5,8,1,/' run.jsonl
expect_like 'which are not trusted' 1 '^$' 'malformed' "$DTRACE" --sim run.jsonl -qn "$members"

"$DTRACE" --emit-dof typed.dof -qn "$members" -c "$PROGRAMS/typed"
expect_like 'an image runs on its own build' 0 "^$values\$" "$NO_COMPLAINT" "$DTRACE" --load-dof typed.dof -c "$PROGRAMS/typed"
expect_like 'and on no other' 1 '^$' 'types of another build of typed-dwarf4' \
	"$DTRACE" --load-dof typed.dof -c "$PROGRAMS/typed-dwarf4"

# More types than one signature holds, each reached only through the one before.
{
	for ((i = 0; i < 3000; i++)); do
		echo "typedef struct s$i { struct s$((i + 1)) *next; int m${i}[$((i + 1))]; } t$i;"
	done
	echo 'int walk(t0 *p) { return !p; } int main(void) { return walk(0) - 1; }'
} >chain.c
if cc -g chain.c -o chain 2>/dev/null; then
	expect_like 'a struct past the limit is fetched when it is needed' 0 '^6004$' "$NO_COMPLAINT" \
		trace "pid\$target::walk:entry { trace(sizeof(args[0]$(printf -- '->next%.0s' {1..1500})->m1500)); }" ./chain
else
	skip 'a struct past the limit' 'there is no C compiler'
fi

cat >rusty.rs <<'END'
pub struct Point { pub x: u64, pub y: u32 }
#[inline(never)] fn plain(point: &Point, ratio: f64, last: i64) -> u64 { point.x + ratio as u64 + last as u64 }
#[inline(never)] fn compound(text: &str, after: usize) -> usize { text.len() + after }
fn main() { assert!(plain(&Point { x: 1, y: 2 }, 3.0, 4) == 8 && compound("a", 1) == 2); }
END
if rustc -g rusty.rs 2>/dev/null; then
	expect_like 'Rust: scalars' 0 '^2 4$' "$NO_COMPLAINT" \
		trace 'pid$target:a.out:rusty??plain:entry { printf("%d %d", args[0]->y, args[2]); }' ./rusty
	expect_like 'Rust: after a compound value' 1 '^$' 'Rust does not fix' \
		trace 'pid$target:a.out:rusty??compound:entry { trace(args[1]); }' ./rusty
else
	skip 'Rust' 'there is no rustc'
fi
done_testing
