/* What the code generator's parts share. A function that returns a register has taken it. */
#ifndef DIF_CODEGEN_GENERATOR_H
#define DIF_CODEGEN_GENERATOR_H

#include "dif/codegen/codegen.h"

/* A register that an enclosing EXPR_LET keeps a value in. */
struct held_value {
	const struct expr *value;
	uint8_t number;
	const struct held_value *outer;
};

struct generator {
	struct assembler *code;
	uint32_t tuple_registers;
	const struct held_value *held;
};

/* In expressions.c. */
uint8_t generate(struct generator *generator, const struct expr *expr);
/* value = value opcode operand */
void apply_constant(struct generator *generator, uint8_t opcode, uint8_t value, uint64_t operand);
void extend_register(struct generator *generator, uint8_t value, uint32_t bits, bool is_signed);
uint8_t arithmetic_opcode(const struct expr *expr);

/* In storage.c. */
enum tuple_use { TUPLE_ARGUMENTS, TUPLE_KEY };

void push_arguments(struct generator *generator, struct expr_list arguments, enum tuple_use use);
uint8_t generate_variable(struct generator *generator, const struct expr *expr);
uint8_t generate_element(struct generator *generator, const struct expr *expr);
uint8_t generate_object(struct generator *generator, const struct expr *expr);
uint8_t generate_assignment(struct generator *generator, const struct expr *expr);

#endif
