# Judges the TAP output of one test file, given its name and exit status. Prints its failures and
# skips, and writes the three counts to the file that totals names.

/^ok / && /# SKIP/ {
	skipped++
	showing = 0
	name = $0
	sub(/^ok [0-9]+ - /, "", name)
	sub(/ # SKIP/, ":", name)
	print "SKIP " file ": " name
	next
}

/^ok / {
	passed++
	showing = 0
	if (verbose)
		print file ": " $0
	next
}

/^not ok / {
	failed++
	showing = 1
	print "FAIL " file ": " substr($0, 8)
	next
}

/^1\.\.[0-9]+$/ {
	planned = substr($0, 4) + 0
	next
}

showing && /^#/ {
	print "    " substr($0, 3)
	next
}

# The test that needed it may have passed, by comparing nothing with nothing.
/: line [0-9]+: .*: command not found$/ {
	lacks_command = 1
}

# Anything else, such as a sanitizer's report, matters only if the file fails.
{ other = other "    " $0 "\n" }

END {
	ran = passed + failed + skipped
	if (status == 124)
		problem = "timed out"
	else if (status > 128)
		problem = "killed by signal " status - 128
	else if (!planned)
		problem = "no plan, exit status " status
	else if (planned != ran)
		problem = "planned " planned " tests but ran " ran
	else if (lacks_command)
		problem = "a command was not found"
	else if (status && !failed)
		problem = "exit status " status
	if (problem) {
		failed++
		print "FAIL " file ": " problem
	}
	if (failed)
		printf "%s", other
	print passed + 0, failed + 0, skipped + 0 >totals
}
