/* The C library's search trees. Their header has a `struct entry`, as the store does. */
#pragma once
#define entry hash_table_entry
#include <search.h>
#undef entry
