/* Makes one allocation fail. Every unit test is linked so that it can. */
#ifndef TESTS_SUPPORT_SCARCITY_H
#define TESTS_SUPPORT_SCARCITY_H

/* The allocation that brings this to 0 fails. Check allocates too, so set it for short spells. */
extern int allocation_countdown;

#endif
