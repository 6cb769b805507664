/* Stand-ins for the exports that are not implemented. The build lists every name of exports/ under
 * one of these macros. They are weak, so a real definition takes their place. */
#define EXPORT_WEAK __attribute__((visibility("default"), weak))

int REPORT(const char *name);

#define RETURNS_STATUS(name) \
    EXPORT_WEAK int name(void) { return REPORT(#name), NOT_SUPPORTED; }
#define RETURNS_TEXT(name) \
    EXPORT_WEAK const char *name(void) { return "not supported by ptxc"; }
#define RETURNS_VERSION(name) \
    EXPORT_WEAK unsigned long name(void) { return REPORT(#name), 0; }
