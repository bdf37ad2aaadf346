/*
 * A clause with if statements is compiled as several enablings, which a this-> variable of this
 * name chains together. No script can spell it. The predicate of the clause's first enabling
 * assigns it, and those of the others only read it.
 */
#ifndef BASE_STEP_VARIABLE_H
#define BASE_STEP_VARIABLE_H

#define STEP_VARIABLE "%step"

#endif
