/* A runtime's public functions lie in two unbroken runs, a head and a body, whose sizes name the
 * release. Where the table lacks it, the symbols serve. */
#include "audit/find.h"

static const char NAMES[] = ALL_NAMES;
static const struct row { uint16_t name, size; } ROWS[] = {ALL_ROWS};
static const struct layout { int version, gap, head, body, first; } LAYOUTS[] = {ALL_LAYOUTS};
_Static_assert(sizeof NAMES <= UINT16_MAX, "a row must reach every name");

/* The loader's lock is held, and the caller's stack may be small. */
static struct found found;
static struct function symbols[MOST_SYMBOLS];

static long distance(long a, long b) { return a < b ? b - a : a - b; }

static bool adjoins(uint64_t address, uint64_t size, uint64_t following) {
    return address % ALIGNMENT == 0 && size && following > address && following - address >= size &&
           following - address - size == -size % ALIGNMENT;
}

/* Each has room for the jump up to the next. The last stays as it is if it is too small. */
static void add(struct function function, bool is_last) {
    if (!is_last || function.size >= JUMP_BYTES) found.functions[found.count++] = function;
}

/* From `*end` on, the next range of rows that might hold a body, less its last function. */
static bool next_long_run(const struct elf *elf, long *start, long *end) {
#define IS_ROOMY(row) \
    (start_of(elf, (row) + 1) - start_of(elf, row) - LEAST_ROOM <= MOST_ROOM - LEAST_ROOM)
    /* Looking backwards, a row that is not rules out every start before it. */
    for (long at = *end + 1; at + SHORTEST_BODY <= elf->row_count;) {
        long row = at + SHORTEST_BODY - 2;
        while (row >= at && IS_ROOMY(row)) row--;
        if (row >= at) {
            at = row + 1;
            continue;
        }
        for (*start = *end = at; *end + 1 < elf->row_count && IS_ROOMY(*end);) ++*end;
        return true;
    }
    return false;
}

/* How far the sizes from that row on are from the run's, in all. Negative if they do not fit. */
static long deviation(const struct elf *elf, long first, const struct row *run, int count) {
    if (first < 0 || first + count > elf->row_count) return -1;
    long total = 0, before = 0;
    for (long i = 0, row = first; i < count; i++, row++) {
        long size = size_of(elf, row);
        if (!size || distance(size, run[i].size) > SLACK) return -1;
        if (i && !adjoins(start_of(elf, row - 1), (uint64_t)before, start_of(elf, row))) return -1;
        total += distance(size, run[i].size), before = size;
    }
    return total;
}

static void add_rows(const struct elf *elf, long first, const struct row *run, int count) {
    for (long i = 0, row = first; i < count; i++, row++)
        add((struct function){start_of(elf, row), (uint64_t)size_of(elf, row), NAMES + run[i].name},
            i == count - 1);
}

/* Of the layouts that fit, takes the longest, then the nearest in sizes, then in its gap. */
static bool match_at(const struct elf *elf, long body) {
    const struct layout *best = NULL;
    long best_rank = 0, best_head = 0;
    for (const struct layout *each = LAYOUTS; each < LAYOUTS + LENGTH(LAYOUTS); each++) {
        long in_body = deviation(elf, body, ROWS + each->first + each->head, each->body);
        for (long extra = -GAP_SLACK; in_body >= 0 && extra <= GAP_SLACK; extra++) {
            long head = body - each->gap - extra - each->head;
            long in_head = deviation(elf, head, ROWS + each->first, each->head);
            if (in_head < 0 || each->gap + extra < 0) continue;
            /* A static library has up to three more private functions than the shared one. */
            long rank = -((long)(each->head + each->body) << 32) + ((in_body + in_head) << 8) +
                        (extra >= 0 ? extra : GAP_SLACK - extra);
            if (rank < best_rank) best = each, best_rank = rank, best_head = head;
        }
    }
    if (!best) return false;
    found.version = best->version, found.count = 0, found.by_symbols = false;
    add_rows(elf, best_head, ROWS + best->first, best->head);
    add_rows(elf, body, ROWS + best->first + best->head, best->body);
    return true;
}

/* The names of a head and a body, as a hash table. */
static const char *names[4 * MOST_FUNCTIONS];

static const char **place_of(const char *name) {
    uint32_t hash = 0;
    for (const char *at = name; *at; at++) hash = hash * 33 + (unsigned char)*at;
    while (names[hash %= LENGTH(names)] && !is_same(names[hash], name)) hash++;
    return &names[hash];
}

struct run {
    const struct function *first;
    int count;
};

static bool has(struct run run, const char *name) {
    for (int i = 0; i < run.count; i++)
        if (is_same(run.first[i].name, name)) return true;
    return false;
}

static bool add_symbols(struct run run) {
    for (int i = 0; i < run.count; i++) {
        const char **place = place_of(run.first[i].name);
        if (*place) return false;
        *place = run.first[i].name;
        add(run.first[i], i == run.count - 1);
    }
    return true;
}

/* A release has every function of the earlier ones of its major version, and of no other. */
static bool match_symbols(struct run head, struct run body) {
    for (size_t i = 0; i < LENGTH(names); i++) names[i] = NULL;
    found.version = found.count = 0, found.by_symbols = true;
    if (head.count + body.count > MOST_FUNCTIONS || !add_symbols(head) || !add_symbols(body))
        return false;
    int most = 0;
    for (const struct layout *each = LAYOUTS + LENGTH(LAYOUTS); each-- > LAYOUTS;) {
        int count = each->head + each->body, i = 0;
        if (count < most || count > head.count + body.count) continue;
        while (i < count && *place_of(NAMES + ROWS[each->first + i].name)) i++;
        if (i == count && (count > most || each->version < found.version))
            most = count, found.version = each->version;
    }
    return most;
}

static bool by_symbols(const struct elf *elf, void (*take)(const struct found *)) {
    const struct function *end = symbols + public_functions(elf, symbols);
    struct run head = {NULL, 0};
    bool any = false;
    for (const struct function *at = symbols; at < end;) {
        struct run run = {at++, 1};
        for (; at < end && adjoins(at[-1].address, at[-1].size, at->address); at++) run.count++;
        if (run.count >= SHORTEST_HEAD && has(run, "__cudaRegisterFatBinary")) head = run;
        else if (head.count && run.count >= SHORTEST_BODY && has(run, "cudaMalloc")) {
            if (match_symbols(head, run)) take(&found), any = true;
            head.count = 0;
        }
    }
    return any;
}

static bool is_unbroken(const struct elf *elf, long first, long count) {
    for (long row = first; row < first + count - 1; row++)
        if (!adjoins(start_of(elf, row), (uint64_t)size_of(elf, row), start_of(elf, row + 1)))
            return false;
    return true;
}

/* Every head has three small functions, two equal ones for variables, and a small one. */
static bool is_head(const struct elf *elf, long row) {
    long size = size_of(elf, row + 3);
    for (int i = 0; i < 6; i++)
        if (i == 3 || i == 4 ? size_of(elf, row + i) != size : size_of(elf, row + i) >= 80)
            return false;
    return size >= 80 && size <= 160 && is_unbroken(elf, row, SHORTEST_HEAD);
}

static bool has_shape(const struct elf *elf, long start, long end) {
    for (long row = start, body = start; row < end; row++) {
        if (!is_unbroken(elf, row, 2)) body = row + 1;
        if (row + 2 - body != SHORTEST_BODY) continue;
        for (long head = body > LONGEST_GAP ? body - LONGEST_GAP : 0; head < body - SHORTEST_HEAD;)
            if (is_head(elf, head++)) return true;
    }
    return false;
}

bool find_copies(struct elf *elf, void (*take)(const struct found *)) {
    read_index(elf);
    bool has_run = false, any = false;
    for (long start, end = -1; next_long_run(elf, &start, &end); has_run = true)
        for (long body = start; body + SHORTEST_BODY - 1 <= end; body++)
            if (match_at(elf, body)) {
                take(&found), any = true;
                break;
            }
    if (any || (elf->row_count && !has_run) || by_symbols(elf, take)) return true;
    /* From 11.1 on, the storage is aligned to a page, as hardly any other code's is. */
    if (segment(elf, PT_TLS)->p_align < PAGE) return true;
    for (long start, end = -1; next_long_run(elf, &start, &end);)
        if (has_shape(elf, start, end)) return false;
    return true;
}
