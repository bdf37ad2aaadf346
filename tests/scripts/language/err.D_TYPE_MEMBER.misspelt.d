/* A member that does not exist. */
BEGIN
{
	trace(curpsinfo->pr_name);
}
