# Reads `readelf --debug-dump=info` for an object that gcc or clang made with every type kept, and
# lists what can be asked about its types as calls of two macros:
#
#	VALUE(expression)              a size, an alignment, an offset or an enumerator
#	FIELD(type, path, bit, width)  a bit-field, and where DWARF puts it

# The preprocessor must leave a name alone, although a header may have made a macro of it.
function plain(name) {
	if (!(name in undefined) && name != "defined")
		print "#undef " name
	undefined[name] = 1
	return name
}

function unqualified(die) {
	while (tag[die] ~ /^(const|volatile|atomic)_type$/)
		die = type[die]
	return die
}

function is_record(die) {
	return tag[die] ~ /^(structure|union)_type$/
}

function has_size(die) {
	while (tag[die = unqualified(die)] == "typedef")
		die = type[die]
	if (tag[die] == "array_type")
		return child[die, 1] in bounded
	return die != "" && tag[die] != "subroutine_type" && !(die in declared)
}

function list_members(owner, path, bit, die,    i, member, inner, reached) {
	for (i = 1; i <= children[die]; i++) {
		member = child[die, i]
		if (tag[member] != "member")
			continue
		inner = unqualified(type[member])
		reached = name[member] == "" ? "" : path plain(name[member])
		if (member in width) {
			if (reached != "" && (bit + first_bit[member]) % 8 + width[member] <= 64 && bit < 2 ^ 16)
				print "FIELD(" owner ", " reached ", " bit + first_bit[member] ", " width[member] ")"
			continue
		}
		if (reached != "")
			print "VALUE(__builtin_offsetof(" owner ", " reached "))"
		if (is_record(inner) && name[inner] == "")
			list_members(owner, reached == "" ? path : reached ".", bit + 8 * offset[member], inner)
	}
}

function list_type(spelt, die) {
	print "VALUE(sizeof(" spelt "))"
	print "VALUE(__alignof__(" spelt "))"
	if (is_record(die))
		list_members(spelt, "", 0, die)
}

/^ *<[0-9]+><[0-9a-f]+>: .*DW_TAG_/ {
	split($1, place, /[<>]+/)
	die = "0x" place[3]
	order[++count] = die
	tag[die] = substr($NF, 9, length($NF) - 9)
	open[place[2]] = die
	parent = open[place[2] - 1]
	child[parent, ++children[parent]] = die
	is_global[die] = place[2] == 1 || (tag[parent] == "enumeration_type" && is_global[parent])
	next
}
$2 ~ /^DW_AT_name/ { name[die] = $NF }
$2 ~ /^DW_AT_type/ { type[die] = $NF; gsub(/[<>]/, "", type[die]) }
$2 ~ /^DW_AT_declaration/ { declared[die] = 1 }
$2 ~ /^DW_AT_(upper_bound|count)/ { bounded[die] = 1 }
$2 ~ /^DW_AT_bit_size/ { width[die] = $NF + 0 }
$2 ~ /^DW_AT_data_bit_offset/ { first_bit[die] = $NF + 0 }
$2 ~ /^DW_AT_data_member_location/ { offset[die] = $NF + 0 }

END {
	keyword["structure_type"] = "struct"
	keyword["union_type"] = "union"
	keyword["enumeration_type"] = "enum"
	for (n = 1; n <= count; n++) {
		die = order[n]
		if (!is_global[die] || name[die] == "" || name[die] ~ /^(__va_list_tag|__NSConstantString)/)
			continue
		if (tag[die] == "enumerator")
			print "VALUE(" plain(name[die]) ")"
		else if (tag[die] in keyword && has_size(die))
			list_type(keyword[tag[die]] " " plain(name[die]), die)
		else if (tag[die] == "typedef" && has_size(die))
			list_type(plain(name[die]), name[unqualified(type[die])] == "" ? unqualified(type[die]) : "")
	}
}
