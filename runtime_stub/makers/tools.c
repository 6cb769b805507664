/* Inside NVIDIA's ptxas or nvlink, whoever started it: nvcc, or a framework that has its own. */
#include <ar.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "makers/makers.h"
#include "store/sections.h"

static struct inputs inputs;
static const char *output;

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
    FILE *file = carry_parts(&cubin, inputs.parts) ? NULL : fopen(output, "we");
    if (file && fwrite(cubin.data, cubin.size, 1, file) && !fclose(file)) return;
    ptxc_say("cannot add the PTX to %s: %s", output, strerror(errno));
    unlink(output);
    _exit(EXIT_FAILURE);
}

static bool is_either(const char *word, const char *brief, const char *full) {
    return !strcmp(word, brief) || !strcmp(word, full);
}

/* With these options the output may be any file or none, and another's must not get this PTX. */
static bool hides_output(char **at) {
    const char *value;
    return is_either(*at, "-h", "--help") || is_either(*at, "-V", "--version") ||
           takes(&value, &at, "-optf", "--options-file");
}

void ptxc_watch_ptxas(char **words) {
    size_t word_count = 1, text_count = 0;
    while (words[word_count]) word_count++;
    const char *value, *texts[word_count];
    bool fused = true;
    output = "elf.o";
    for (char **at = words + 1; *at; at++) {
        if (is_either(*at, "-V", "--version")) {
            /* Frameworks put this text in their caches' keys. So they will not take a cubin from
             * a run without ptxc, which has no PTX. */
            fputs("(under ptxc) ", stdout);
            return;
        }
        if (hides_output(at)) return;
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
        if (add_text(&inputs.parts, texts[i], fused)) return;
    if (text_count) on_exit(add_to_output, NULL);
}

/* The values of options name other files too, such as the host's compiler. */
static bool is_linkable(struct bytes file) {
    struct sections elf;
    uint32_t container = CONTAINER_MAGIC;
    if (read_sections(&elf, file.data, file.size))
        return elf.header.e_type == ET_REL || elf.header.e_machine == NVIDIA_MACHINE;
    return file.size >= SARMAG &&
           (!memcmp(file.data, ARMAG, SARMAG) || !memcmp(file.data, &container, sizeof container));
}

void ptxc_watch_nvlink(char **words) {
    /* A link for a host program registers its inputs, so the stub finds their PTX there. */
    for (char **at = words + 1; *at; at++)
        if (hides_output(at) || strstr(*at, "-register-link-binaries")) return;
    for (char **at = words + 1; *at; at++) {
        if (takes(&output, &at, "-o", "--output-file") || **at == '-') continue;
        struct bytes file = read_file(*at);
        CUresult error = is_linkable(file) ? add_input(&inputs, file, *at) : CUDA_SUCCESS;
        free(file.data);
        if (error) return;
    }
    if (output && inputs.parts.size) on_exit(add_to_output, NULL);
}
