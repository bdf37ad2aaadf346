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
for argument in 'mixed:entry { trace(args[0]); }' 'build:entry { trace(args[2]); }' \
	'pack:entry { trace(args[0]); }' 'foreign:entry { trace(args[0]); }'; do
	expect_like "out of reach: $argument" 1 '^$' 'cannot be read' trace "pid\$target::$argument" "$PROGRAMS/typed"
done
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
done_testing
