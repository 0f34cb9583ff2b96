#include "table/signature.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/text.h"

#define CUT "..."

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

static void drop_parameters(char *name) {
    size_t depth = 0;
    for (char *at = name + strlen(name); at-- > name && (depth || *at == ')');) {
        depth += (size_t)(*at == ')') - (size_t)(*at == '(');
        if (!depth && at > name && at[-1] != ' ') {
            *at = '\0';
        }
        if (!depth) {
            return;
        }
    }
}

static void drop_namespaces(char *name) {
    static const char anonymous[] = "(anonymous namespace)::";
    char *out = name;
    for (const char *at = name; *at;) {
        if (px_starts_with(at, anonymous)) {
            at += strlen(anonymous);
        } else if (px_starts_with(at, "::") && out > name && out[-1] != '>' && out[-1] != ')') {
            while (out > name && is_in_word(out[-1])) {
                out--;
            }
            at += 2;
        } else {
            *out++ = *at++;
        }
    }
    *out = '\0';
}

/* The first of the deepest templates and functions among the arguments. In PyTorch's kernels it is
 * the operation, such as MulFunctor. Returns its size, or 0. */
static size_t find_operation(const char *name, const char **start) {
    size_t depth = 0, deepest = 0, size = 0, in_lambda = 0;
    const char *word = name;
    for (const char *at = name; *at; at++) {
        bool opens = *at == '<' || *at == '(';
        if (opens && at > word && depth > deepest && !in_lambda) {
            deepest = depth;
            *start = word;
            size = (size_t)(at - word);
        }
        in_lambda += (*at == '{' || *at == '(') - ((*at == '}' || *at == ')') && in_lambda);
        depth += (*at == '<') - (*at == '>' && depth);
        word = is_in_word(*at) ? word : at + 1;
    }
    return size;
}

/* Keeps the leading numbers too: they often tell one kernel from its namesakes. */
static void keep_operation(char *name) {
    const char *operation = name;
    size_t size = find_operation(name, &operation);
    if (!size) {
        return;
    }
    char *out = strchr(name, '<') + 1;
    out += strspn(out, "0123456789, ");
    size_t before = operation > out ? strlen(CUT) : 0;
    if (operation < out + before || strlen(operation + size) < strlen(CUT ">")) {
        return;
    }
    memmove(out + before, operation, size);
    memset(out, '.', before);
    memcpy(out + before + size, CUT ">", sizeof CUT ">");
}

void px_shorten_signature(char *name, size_t size) {
    drop_parameters(name);
    if (strlen(name) > size) {
        drop_namespaces(name);
    }
    if (strlen(name) > size) {
        keep_operation(name);
    }
}
