#!/bin/bash
# The static probes in Debian's own Python and PostgreSQL.
source "$(dirname "$0")/../support/live.sh"

trace_python_calls() {
	cat >calls.py <<'END'
import gc
def brew(): pass
gc.disable()
for _ in range(1000): brew()
for generation in (2, 1, 1): gc.collect(generation)
import os; os._exit(0)
END
	expect_like 'Python: calls and collections are exact' 0 $'^calls.py brew 2 1000\ngeneration 2 1\ngeneration 1 2$' "$NO_COMPLAINT" trace '
		python$target:::function-entry /copyinstr(arg1) == "brew"/ {
			@calls[basename(copyinstr(arg0)), copyinstr(arg1), arg2] = count();
			started = 1;
		}
		python$target:::gc-start /started/ { @collections[args[0]] = count(); }
		END { printa("%s %s %d %@d\n", @calls); printa("generation %d %@d\n", @collections); }' \
		'/usr/bin/python3 calls.py'
}

trace_python_collections() {
	echo 'import gc, os; gc.disable(); [gc.collect(2) for _ in range(7)]; os._exit(0)' >collects.py
	expect_like 'Python: collections are exact in the commands of a shell' 0 $'^7\n7$' "$NO_COMPLAINT" trace '
		python*:::gc-start /arg0 == 2/ { @[pid] = count(); } END { printa("%@d\n", @); }' \
		'sh -c "/usr/bin/python3 collects.py; /usr/bin/python3 collects.py"' -Z
}

# ask SQL ANSWER: in the session that is open.
ask() {
	echo "$1" >&7
	wait_for grep -qsx "$2" server.out
}

trace_postgresql() {
	local psql=("$1/psql" -h "$SCRATCH" -U shop -d postgres -XAtq) backend postmaster
	"$1/initdb" -D data -U shop -A trust --no-sync >initdb.log 2>&1
	start "$1/postgres" -D data -k "$SCRATCH" -c listen_addresses= -c fsync=off >postgres.log 2>&1
	postmaster=$started
	wait_for "${psql[@]}" -c 'select 1' >/dev/null 2>&1
	serve "${psql[@]}" -c "select 'ready', pg_backend_pid()" -f -
	backend=$(sed -n 's/^ready|//p' server.out)

	attach -p "$backend" -n '
		postgresql$target:::query-start, postgresql$target:::query-done { @[probename, copyinstr(arg0)] = count(); }
		END { printa("%s %s %@d\n", @); }' -x aggsortkey
	for _ in {1..50}; do echo 'select 6 * 7;' >&7; done
	ask "select 'café';" café
	interrupt
	is 'PostgreSQL: queries are exact' "$(grep '^query' tracer.out)" "query-done select 'café'; 1
query-done select 6 * 7; 50
query-start select 'café'; 1
query-start select 6 * 7; 50"
	check 'the backend survives the detach' ask "select 'still', pg_backend_pid();" "still|$backend"
	finish_server 'and so does its session'

	attach -p "$postmaster" -n '
		postgresql*:::query-start { @[copyinstr(arg0), probeprov == strjoin("postgresql", lltostr(pid))] = count(); }
		END { printa("%s %d %@d\n", @); }'
	for _ in {1..10}; do "${psql[@]}" -c 'select 1' -c 'select 1' >/dev/null; done
	interrupt
	is 'backends that are forked later have probes of their own' "$(grep '^select' tracer.out)" 'select 1 1 20'

	attach -p "$postmaster" -s "$ROOT/examples/postgres-queries.d" -x argref 100
	"${psql[@]}" -c 'select pg_sleep(0.1)' >/dev/null
	interrupt
	like 'examples/postgres-queries.d' "$(<tracer.out)" ' [0-9]{3,}\.[0-9]{3} select pg_sleep\(0\.1\)'$'\n+All queries'
	kill -INT "$postmaster"
	check 'the server stops cleanly' wait "$postmaster"
}

need_python_calls 'Python: calls' && trace_python_calls
if has_static_probes /usr/bin/python3; then
	trace_python_collections
else
	skip Python '/usr/bin/python3 has no probes'
fi

servers=(/usr/lib/postgresql/*/bin/postgres)
if ! has_static_probes "${servers[0]}"; then
	skip PostgreSQL 'it is not installed, or has no probes'
elif ! may_attach; then
	skip PostgreSQL 'Yama forbids attaching to a backend'
else
	trace_postgresql "$(dirname "${servers[0]}")"
fi

done_testing
