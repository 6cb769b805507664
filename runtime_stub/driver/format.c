/* Printing a kernel's message: its format, then a word for each number and the text of each string.
 * A text has its NUL, and is padded to whole words. */
#include <string.h>

#include "driver/driver.h"

struct words {
    const uint64_t *at, *end;
};

static uint64_t next_word(struct words *in) { return in->at < in->end ? *in->at++ : 0; }

static const char *next_text(struct words *in) {
    const char *text = (const char *)in->at;
    size_t room = (size_t)(in->end - in->at) * sizeof *in->at;
    size_t length = room ? strnlen(text, room) : 0;
    if (length == room) return "";
    in->at += length / sizeof *in->at + 1;
    return text;
}

/* `given` is one conversion, from its % to its letter. */
static void print_conversion(FILE *to, const char *given, size_t length, struct words *in) {
    char made[128], *end = made, letter = given[length - 1];
    bool wide = false;
    for (size_t i = 0; i < length - 1; i++) {
        int number = given[i] == '*' ? (int)next_word(in) : 0;
        if (strchr("lLjzt", given[i])) wide = true;
        else if (end - made > 100) continue;
        else if (given[i] != '*') *end = given[i], end += !i || strchr("-+ #.h0123456789", *end);
        else if (number < 0 && end[-1] == '.') end--; /* as if there were no precision */
        else end += sprintf(end, "%d", number);
    }
    bool is_integer = strchr("diouxX", letter);
    sprintf(end, "%s%c", wide && is_integer ? "ll" : "", letter);
    if (letter == 's') return (void)fprintf(to, made, next_text(in));
    union {
        uint64_t word;
        double real;
        void *pointer;
    } value = {next_word(in)};
    if (letter == 'p') fprintf(to, made, value.pointer);
    else if (strchr("aAeEfFgG", letter)) fprintf(to, made, value.real);
    else if (wide && is_integer) fprintf(to, made, (long long)value.word);
    else if (letter != 'n') fprintf(to, made, (int)value.word);
}

void print_message(FILE *to, const uint64_t *words, size_t count) {
    if (!count) return;
    struct words in = {words, words + count};
    flockfile(to);
    for (const char *at = next_text(&in); *at;) {
        size_t length = *at == '%' ? 1 + strcspn(at + 1, "%cdiouxXaAeEfFgGnps") : 0;
        if (!length || !at[length]) putc(*at++, to);
        else if (at[length] == '%') putc('%', to), at += length + 1;
        else print_conversion(to, at, length + 1, &in), at += length + 1;
    }
    funlockfile(to);
}
