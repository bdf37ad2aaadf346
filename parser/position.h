/* A place in the text that is being compiled. */
#ifndef PARSER_POSITION_H
#define PARSER_POSITION_H

#include <stdint.h>

struct position {
	uint32_t offset; /* in bytes */
	uint32_t line;	 /* as #line directives count; 0 when the error has no place */
};

#endif
