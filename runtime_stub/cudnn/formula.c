/* Turning a formula's text into steps. The texts are the stub's own, so a fault is an assertion. */
#include "cudnn/formula.h"

#include <assert.h>
#include <locale.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const char LETTERS[] = "abcdefghijklmnopqrstuvwxyz_0123456789";

struct word {
    const char *start;
    size_t length;
};

struct parser {
    const char *at;
    struct program *program;
    struct word operands[MOST_OPERANDS], variables[SLOTS];
    int slots, save; /* how many are in use, and where the last result is yet to go */
};

static bool skip(struct parser *p, const char *token) {
    p->at += strspn(p->at, " ");
    if (strncmp(p->at, token, strlen(token))) return false;
    return p->at += strlen(token), true;
}

static void expect(struct parser *p, const char *token) {
    bool found = skip(p, token);
    assert(found);
}

static struct word word(struct parser *p) {
    skip(p, "");
    struct word found = {p->at, strspn(p->at, LETTERS)};
    return p->at += found.length, found;
}

static int find(const struct word *words, int count, struct word wanted) {
    while (count--)
        if (words[count].length == wanted.length &&
            !strncmp(words[count].start, wanted.start, wanted.length))
            break;
    return count;
}

static void emit(struct parser *p, int operation, int argument, int other) {
    assert(p->program->step_count < MOST_STEPS);
    p->program->steps[p->program->step_count++] =
        (struct step){operation, argument, p->save, other};
    p->save = 0;
}

/* The first slot takes what is not to be saved, and the last is kept for the launch. */
static int push(struct parser *p) {
    assert(p->slots < SLOTS - 1);
    p->variables[p->slots] = (struct word){"", 0};
    return p->save = p->slots++;
}

static void combine(struct parser *p, int operation, int argument, void (*right)(struct parser *)) {
    int left = push(p);
    right(p);
    emit(p, operation, argument, left);
    p->slots--;
}

static void expression(struct parser *p);

static bool function(struct parser *p) {
    static const char *const FOLDS[] = {"sum(", "product(", "greatest(", "greatest_or_nan("};
    static const char *const UNARY[] = {"abs(",  "sqrt(",    "exp(",  "log(",
                                        "tanh(", "sigmoid(", "floor("};
    for (size_t i = 0; i < LENGTH(FOLDS); i++)
        if (skip(p, FOLDS[i])) {
            assert(!p->program->step_count);
            p->program->fold = (int)i + 1;
            return expression(p), emit(p, FOLD, 0, 0), true;
        }
    for (size_t i = 0; i < LENGTH(UNARY); i++)
        if (skip(p, UNARY[i])) return expression(p), emit(p, ABSOLUTE + (int)i, 0, 0), true;
    int operation = skip(p, "max(") ? MAXIMUM : skip(p, "min(") ? MINIMUM : END;
    if (operation) expression(p), expect(p, ","), combine(p, operation, 0, expression);
    return operation;
}

static void number(struct parser *p) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    assert(plain && p->program->number_count < MOST_NUMBERS);
    p->program->numbers[p->program->number_count] = strtod_l(p->at, (char **)&p->at, plain);
    emit(p, NUMBER, p->program->number_count++, 0);
    freelocale(plain);
}

static void primary(struct parser *p) {
    if (skip(p, "-")) return primary(p), emit(p, NEGATE, 0, 0);
    if (skip(p, "(")) return expression(p), expect(p, ")");
    if (function(p)) return expect(p, ")");
    if (*p->at >= '0' && *p->at <= '9') return number(p);
    struct word name = word(p);
    int operand = find(p->operands, p->program->operand_count, name);
    int slot = find(p->variables, p->slots, name);
    assert(name.length && (operand >= 0 || slot > 0));
    if (operand < 0) emit(p, RECALL, 0, slot);
    else if (!skip(p, "[")) emit(p, LOAD, operand, 0);
    else expression(p), expect(p, "]"), emit(p, GATHER, operand, 0);
}

static void product(struct parser *p) {
    primary(p);
    for (int operation; (operation = skip(p, "*") ? MULTIPLY : skip(p, "/") ? DIVIDE : END);)
        combine(p, operation, 0, primary);
}

static void sum(struct parser *p) {
    product(p);
    for (int operation; (operation = skip(p, "+") ? ADD : skip(p, "-") ? SUBTRACT : END);)
        combine(p, operation, 0, product);
}

static void expression(struct parser *p) {
    static const struct {
        const char *sign;
        int operation;
    } COMPARISONS[] = {{"<=", AT_MOST}, {"<", BELOW},  {">=", AT_LEAST},
                       {">", ABOVE},    {"==", EQUAL}, {"!=", UNEQUAL}};
    sum(p);
    for (size_t i = 0; i < LENGTH(COMPARISONS); i++)
        if (skip(p, COMPARISONS[i].sign)) combine(p, COMPARISONS[i].operation, 0, sum);
    if (!skip(p, "?")) return;
    int condition = push(p);
    expression(p), expect(p, ":"), combine(p, SELECT, condition, expression);
    p->slots--;
}

static void statement(struct parser *p) {
    struct word name = word(p);
    int operand = find(p->operands, p->program->operand_count, name);
    if (operand >= 0 && skip(p, "[")) {
        expression(p), expect(p, "] +="), combine(p, SCATTER, operand, expression);
        return;
    }
    expect(p, "="), expression(p);
    if (operand >= 0) emit(p, STORE, operand, 0), p->program->written |= 1u << operand;
    else p->variables[push(p)] = name;
}

const struct program *program_of(struct formula *formula) {
    if (formula->program) return formula->program;
    struct parser p = {formula->names, calloc(1, sizeof *p.program), .slots = 1};
    if (!p.program) return NULL;
    do {
        assert(p.program->operand_count < MOST_OPERANDS);
        p.operands[p.program->operand_count++] = word(&p);
    } while (skip(&p, ","));
    p.at = formula->text;
    do statement(&p);
    while (skip(&p, ";"));
    assert(!*p.at);
    emit(&p, END, 0, 0);
    const struct program *none = NULL;
    if (!atomic_compare_exchange_strong(&formula->program, &none, p.program)) free(p.program);
    return formula->program;
}
