/* What the stub says of code that the store lacks, or has from an older ptxc. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/store.h"

static void append_word(struct bytes *command, const char *word) {
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-./:_";
    bool quoted = word[strspn(word, plain)];
    append(command, " '", 1 + quoted);
    for (; *word; word++) append(command, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    append(command, "'", quoted);
}

/* The command that stores the module, after a space. It is to be freed. */
static char *precompile_command(const struct request *request, const char *target) {
    const char *file = request->image->file;
    char cc[32];
    snprintf(cc, sizeof cc, "%d.%d", store_cc() / 10, store_cc() % 10);
    const char *words[] = {"ptxc", "precompile", file ? file : "FILE", "--arch",
                           target, "--store",    store_path()};
    struct bytes command = {0};
    for (size_t i = 0; i < LENGTH(words); i++) append_word(&command, words[i]);
    if (always_cooperative()) append_word(&command, "--cooperative=always");
    /* The store would record it, and its other programs could no longer choose their own. */
    if (store_cc_is_given()) append_word(&command, "--cc"), append_word(&command, cc);
    if (request->overflow)
        append_word(&command, "--large-shared"), append_word(&command, request->kernel);
    return (char *)command.data;
}

static const char *note_on_file(const struct request *request) {
    if (request->image->file) return "";
    return "\n  where FILE holds the PTX that the program loads; for PTX that it generates or "
           "links, run it once without --no-jit";
}

void report_miss(const struct request *request, const char *target) {
    static atomic_bool announced;
    const char *name = image_name(request->image);
    char *command = precompile_command(request, target);
    if (!compiles_misses())
        ptxc_say("the store lacks code from %s for %s, and compiling at run time is off\n"
                 "  help: run%s%s",
                 name, target, command, note_on_file(request));
    else if (!atomic_exchange(&announced, true))
        ptxc_say("the store lacks code from %s for %s: compiling kernels as they are needed\n"
                 "  help: to do that beforehand, run%s",
                 name, target, command);
    free(command);
}

void report_rebuilding(const struct request *request, const struct entry *outdated) {
    static atomic_bool announced;
    if (atomic_exchange(&announced, true)) return;
    char *command = precompile_command(request, text_of(field(&outdated->manifest, "target")));
    ptxc_say("the store has code from %s that an older ptxc compiled: rebuilding modules as they "
             "are needed\n  help: to do that beforehand, run%s",
             image_name(request->image), command);
    free(command);
}

void warn_of_outdated(const struct request *request, const struct entry *outdated,
                      const char *complaint) {
    static atomic_bool warned;
    if (atomic_exchange(&warned, true)) return;
    const char *compiler = text_of(field(&outdated->manifest, "compiler"));
    char *command = precompile_command(request, text_of(field(&outdated->manifest, "target")));
    ptxc_say("warning: using code from %s that the older ptxc %.*s compiled, since %s; it lacks "
             "the fixes of " PTXC_VERSION "\n  help: run%s%s\n%s",
             image_name(request->image), (int)strcspn(compiler, "+"), compiler,
             complaint ? "rebuilding it failed" : "compiling at run time is off", command,
             complaint ? "" : note_on_file(request), complaint ? complaint : "");
    free(command);
}
