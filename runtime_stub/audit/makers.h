/* Putting libcuda.so.1 between a program and the tools that make cubins; see makers/makers.h. */
#pragma once
#include <link.h>

/* `driver` is the path of the stub's libcuda.so.1. Both must outlive the constructor that calls. */
void note_process(char **words, const char *driver);
/* For each object of the program's namespace, the program first, before anything binds to it. */
void hook_makers(struct link_map *object);
