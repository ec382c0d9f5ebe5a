#include "kernel/operators.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { MAX_USER_OPS = 4096, FIRST_USER_OP = 256, NAME_BYTES = 64 };

#define COMMUTATIVE_BIT 0x40000000u /* of an identity */

typedef struct user_op {
    atomic_bool in_use;
    uint32_t identity;
    char name[NAME_BYTES];
    covey_op_spec spec;
    reducer reducer;
} user_op;

static user_op user_ops[MAX_USER_OPS];
static pthread_mutex_t user_ops_lock = PTHREAD_MUTEX_INITIALIZER;

static const char *const op_names[BUILTIN_OPS] = {"sum",  "prod",   "min",   "max",  "avg",
                                                  "land", "lor",    "lxor",  "band", "bor",
                                                  "bxor", "argmin", "argmax"};

const char *type_name(covey_type type) {
    static const char *const names[] = {"i8",  "u8",  "i16",  "u16", "i32", "u32",   "i64",
                                        "u64", "f16", "bf16", "f32", "f64", "custom"};
    return (unsigned)type <= COVEY_CUSTOM ? names[type] : "an unknown type";
}

size_t covey_type_size(covey_type type) { return type_size(type); }

static user_op *user_op_of(covey_op op) {
    if (op < FIRST_USER_OP || op >= FIRST_USER_OP + MAX_USER_OPS) return NULL;
    user_op *entry = &user_ops[op - FIRST_USER_OP];
    return atomic_load(&entry->in_use) ? entry : NULL;
}

const reducer *operator_find_user(covey_type type, covey_op op) {
    const user_op *entry = user_op_of(op);
    if (entry && type == COVEY_CUSTOM) return &entry->reducer;
    if (entry)
        covey_set_error(COVEY_ERR_ARGUMENT, "the operator '%s' needs the type COVEY_CUSTOM",
                        entry->name);
    else if ((unsigned)op < BUILTIN_OPS)
        covey_set_error(COVEY_ERR_ARGUMENT, "the operator %s does not apply to %s", op_names[op],
                        type_name(type));
    else
        covey_set_error(COVEY_ERR_ARGUMENT, "%d is not an operator", op);
    return NULL;
}

uint32_t operator_user_identity(covey_op op) { return user_ops[op - FIRST_USER_OP].identity; }

void operator_describe(uint32_t identity, char *text, size_t capacity) {
    if (identity < BUILTIN_OPS) {
        snprintf(text, capacity, "%s", op_names[identity]);
        return;
    }
    const char *kind = identity & COMMUTATIVE_BIT ? "commutative " : "";
    snprintf(text, capacity, "another %suser operator", kind);
    pthread_mutex_lock(&user_ops_lock);
    for (const user_op *entry = user_ops; entry < user_ops + MAX_USER_OPS; entry++)
        if (atomic_load(&entry->in_use) &&
            (entry->identity | COMMUTATIVE_BIT) == (identity | COMMUTATIVE_BIT))
            snprintf(text, capacity, "%s'%s' on %zu bytes", kind, entry->name,
                     entry->spec.element_size);
    pthread_mutex_unlock(&user_ops_lock);
}

/* FNV-1a, with the top bit set to keep it apart from the built-in operators. */
static uint32_t identity_of(const covey_op_spec *spec) {
    uint32_t hash = 2166136261u ^ (uint32_t)spec->element_size;
    for (const char *c = spec->name; *c; c++) hash = (hash * 16777619u) ^ (unsigned char)*c;
    return (hash * 16777619u & ~COMMUTATIVE_BIT) | 0x80000000u |
           (spec->commutative ? COMMUTATIVE_BIT : 0);
}

covey_status covey_op_create(const covey_op_spec *spec, covey_op *op) {
    if (!spec || !op || !spec->name || !spec->combine)
        return covey_set_error(COVEY_ERR_ARGUMENT, "an operator needs a name and a function");
    if (spec->element_size == 0 || spec->element_size > MAX_ELEMENT_BYTES)
        return covey_set_error(COVEY_ERR_ARGUMENT,
                               "an operator's elements have 1 byte to 1 GiB, not %zu bytes",
                               spec->element_size);
    pthread_mutex_lock(&user_ops_lock);
    int index = 0;
    while (index < MAX_USER_OPS && atomic_load(&user_ops[index].in_use)) index++;
    if (index < MAX_USER_OPS) {
        user_op *entry = &user_ops[index];
        entry->identity = identity_of(spec);
        snprintf(entry->name, sizeof entry->name, "%s", spec->name);
        entry->spec = *spec;
        entry->spec.name = entry->name;
        entry->reducer = (reducer){spec->element_size, spec->element_size, .user = &entry->spec};
        atomic_store(&entry->in_use, true);
        *op = FIRST_USER_OP + index;
    }
    pthread_mutex_unlock(&user_ops_lock);
    if (index < MAX_USER_OPS) return COVEY_OK;
    return covey_set_error(COVEY_ERR_MEMORY, "a process has at most %d operators", MAX_USER_OPS);
}

void covey_op_free(covey_op op) {
    user_op *entry = user_op_of(op);
    if (entry) atomic_store(&entry->in_use, false);
}
