# shellcheck shell=bash
# For the tests of both live engines. The caller has trace() from tracing.sh.

check_odd_names() {
	local name
	for name in 'main.(*Cart).Add' 'example.com/shop/v2.(*Till).Open' 'main.Map[int]'; do
		expect "$name fires, and no other" 0 "$name" '' \
			trace "pid\$target::$name:entry/arg0/{ printf(\"%s\\n\", probefunc); }" "$PROGRAMS/odd_names"
	done
	name='shop::Cart::add(char const*) const'
	expect "$name fires" 0 "$name" '' \
		trace "pid\$target:a.out:$name:entry { printf(\"%s\\n\", probefunc); }" "$PROGRAMS/mangled"
}
