/* Arithmetic on tensors of any type and layout, in one launch of formula.ptx.
 *
 * A formula is statements `name = expression`, with semicolons between. A name that is no operand's
 * is a variable. Expressions are C's, with + - * / ?: and comparisons, and with abs, sqrt, exp,
 * log, tanh, sigmoid, floor, and max and min, which pass over a NaN. `x[i]` reads i elements
 * further on, and `x[i] += e` adds there atomically, to a tensor of the type that is computed in.
 *
 * The first statement may begin with sum, product, greatest, or greatest_or_nan of an expression.
 * That is taken over the dimensions in which the results have size 1. */
#pragma once
#include "cudnn/cudnn.h"

enum { MOST_STEPS = 160, MOST_NUMBERS = 40, MOST_OPERANDS = 16, SLOTS = 16 };

/* In the order of formula.ptx. */
enum operation {
    END,
    LOAD,
    GATHER,
    STORE,
    SCATTER,
    NUMBER,
    SCALE,
    RECALL,
    FOLD,
    SELECT,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    MAXIMUM,
    MINIMUM,
    BELOW,
    AT_MOST,
    ABOVE,
    AT_LEAST,
    EQUAL,
    UNEQUAL,
    NEGATE,
    ABSOLUTE,
    ROOT,
    EXPONENTIAL,
    LOGARITHM,
    TANH,
    SIGMOID,
    FLOOR,
};

/* A step first saves the last result in a slot. The `other` slot holds its left operand. */
struct step {
    uint8_t operation, argument, save, other;
};

struct program {
    struct step steps[MOST_STEPS];
    double numbers[MOST_NUMBERS];
    int step_count, number_count, operand_count;
    int fold;         /* 1 more than its place among the four, or 0 */
    unsigned written; /* a bit for each operand */
};

struct formula {
    const char *names, *text;
    const struct program *_Atomic program;
};

/* It is read once. NULL when out of memory. */
const struct program *program_of(struct formula *formula);
void evaluate(Call *call, struct formula *formula, const Tensor *operands);

/* The operands are variables, and have their own names in the formula. */
#define COMPUTE(call, formula_text, ...)                                     \
    do {                                                                     \
        static struct formula formula_ = {#__VA_ARGS__, formula_text, NULL}; \
        evaluate(call, &formula_, (Tensor[]){__VA_ARGS__});                  \
    } while (0)
