/* Inside NVIDIA's ptxas, whoever started it: nvcc, or a framework that brings its own. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "makers/makers.h"

static struct bytes parts;
static const char *output = "elf.o";

/* Whether the word at `*at` is this option. Its value follows an `=`, or is the next word. */
static bool takes(const char **value, char ***at, const char *brief, const char *full) {
    size_t length = strcspn(**at, "=");
    bool is_it = (length == strlen(brief) && !strncmp(**at, brief, length)) ||
                 (length == strlen(full) && !strncmp(**at, full, length));
    if (is_it) *value = (**at)[length] ? **at + length + 1 : (*at)[1] ? *++*at : "";
    return is_it;
}

/* Reads standard input, and leaves a copy of it there for ptxas. */
static struct bytes copy_of_input(void) {
    struct bytes text = {0};
    int copy = memfd_create("ptxas input", 0);
    if (copy < 0) return text;
    char chunk[1 << 16];
    for (ssize_t count; (count = read(STDIN_FILENO, chunk, sizeof chunk));) {
        if (count < 0 && errno == EINTR) continue;
        if (count < 0 || pwrite(copy, chunk, (size_t)count, (off_t)text.size) != count ||
            append(&text, chunk, (size_t)count)) {
            ptxc_say("ptxas cannot read its standard input: %s", strerror(errno));
            exit(EXIT_FAILURE);
        }
    }
    dup2(copy, STDIN_FILENO);
    close(copy);
    return text;
}

static void add_to_output(int status, void *unused) {
    (void)unused;
    if (status) return;
    fflush(NULL);
    struct bytes cubin = read_file(output);
    if (!cubin.size) return;
    FILE *file = carry_parts(&cubin, parts) ? NULL : fopen(output, "we");
    if (file && fwrite(cubin.data, cubin.size, 1, file) && !fclose(file)) return;
    ptxc_say("cannot add the PTX to %s: %s", output, strerror(errno));
    unlink(output);
    _exit(EXIT_FAILURE);
}

static bool is_either(const char *word, const char *brief, const char *full) {
    return !strcmp(word, brief) || !strcmp(word, full);
}

void ptxc_watch_ptxas(char **words) {
    size_t word_count = 1, text_count = 0;
    while (words[word_count]) word_count++;
    const char *value, *texts[word_count];
    bool fused = true;
    for (char **at = words + 1; *at; at++) {
        if (is_either(*at, "-V", "--version")) {
            /* Frameworks put this text in their caches' keys. So they will not take a cubin from
             * a run without ptxc, which has no PTX. */
            fputs("(under ptxc) ", stdout);
            return;
        }
        /* The output may then be any file, and another's must not get this PTX. */
        if (is_either(*at, "-h", "--help") || takes(&value, &at, "-optf", "--options-file")) return;
        if (takes(&output, &at, "-o", "--output-file")) continue;
        if (takes(&value, &at, "-fmad", "--fmad")) {
            fused = strcmp(value, "false");
        } else if (takes(&value, &at, "-ias", "--input-as-string")) {
            texts[text_count++] = value;
        } else if (**at != '-' || !(*at)[1]) {
            /* The values of other options come here too, and name no PTX. */
            char *text = (char *)(**at == '-' ? copy_of_input() : read_file(*at)).data;
            if (text && strstr(text, ".version")) texts[text_count++] = text;
        }
    }
    for (size_t i = 0; i < text_count; i++)
        if (add_text(&parts, texts[i], fused)) return;
    if (text_count) on_exit(add_to_output, NULL);
}
