#include "table/terminal.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/text.h"
#include "table/signature.h"

enum {
    NARROWEST = 40,
    WIDEST = 1000,
};

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool locale_is_unicode(void) {
    const char *name = variable("LC_ALL");
    name = name ? name : variable("LC_CTYPE");
    name = name ? name : variable("LANG");
    return name && (strcasestr(name, "UTF-8") || strcasestr(name, "UTF8"));
}

px_terminal px_terminal_of(FILE *stream) {
    px_terminal terminal = {.interactive = isatty(fileno(stream)), .unicode = locale_is_unicode()};
    const char *kind = variable("TERM");
    terminal.color =
        terminal.interactive && !variable("NO_COLOR") && !(kind && px_equal(kind, "dumb"));
    int64_t columns = 0;
    struct winsize window;
    if (variable("COLUMNS")) {
        px_parse_integer(variable("COLUMNS"), &columns);
    }
    if (columns <= 0 && terminal.interactive) {
        bool known = ioctl(fileno(stream), TIOCGWINSZ, &window) == 0 && window.ws_col;
        columns = known ? window.ws_col : 80;
    }
    terminal.width = columns > 0 ? (size_t)PX_MIN(PX_MAX(columns, NARROWEST), WIDEST) : 0;
    return terminal;
}

const char *px_style_code(const px_terminal *terminal, px_style style) {
    static const char *const codes[] = {"\033[0m", "\033[1m", "\033[2m", "\033[36m", "\033[1;33m"};
    return terminal->color ? codes[style] : "";
}

/* Reads one character, or one stray byte, and says whether it can be printed as it is. */
static bool take_character(const char **at, uint32_t *code) {
    *code = (uint8_t) * *at;
    size_t length = px_utf8_decode(*at, strnlen(*at, 4), code);
    *at += PX_MAX(length, 1U);
    return length && !px_is_control(*code);
}

const char *px_harmless(px_pool *pool, const char *text) {
    px_bytes out = {0};
    const char *plain = text;
    for (const char *at = text; *at;) {
        const char *start = at;
        uint32_t code;
        if (!take_character(&at, &code)) {
            px_bytes_add(pool, &out, plain, (size_t)(start - plain));
            px_bytes_printf(pool, &out,
                            code == '\n'   ? "\\n"
                            : code == '\t' ? "\\t"
                            : code < 0x100 ? "\\x%02x"
                                           : "\\u%04x",
                            code);
            plain = at;
        }
    }
    if (!out.items) {
        return text;
    }
    px_bytes_add(pool, &out, plain, strlen(plain));
    return out.items;
}

static locale_t unicode_locale;

static void make_unicode_locale(void) {
    unicode_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static size_t take_width(const char **at) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uint32_t code;
    take_character(at, &code);
    if (code < 0x300) {
        return 1;
    }
    pthread_once(&once, make_unicode_locale);
    locale_t users = uselocale(unicode_locale);
    int width = wcwidth((wchar_t)code);
    uselocale(users);
    return width < 0 ? 1 : (size_t)width;
}

size_t px_text_width(const char *text) {
    size_t width = 0;
    while (*text) {
        width += take_width(&text);
    }
    return width;
}

/* The end of the longest start of `text` that fits. */
static const char *fitting_end(const char *text, size_t width) {
    for (const char *at = text; *at; text = at) {
        size_t next = take_width(&at);
        if (next > width) {
            break;
        }
        width -= next;
    }
    return text;
}

const char *px_shorten(px_pool *pool, const char *text, size_t width) {
    text = px_harmless(pool, text);
    if (px_text_width(text) <= width) {
        return text;
    }
    char *name = px_pool_text(pool, text, strlen(text));
    if (px_starts_with(name, "void ") || (strpbrk(name, ":_") && px_ends_with(name, ")"))) {
        name += px_starts_with(name, "void ") ? strlen("void ") : 0;
        px_shorten_signature(name, width);
    }
    if (px_text_width(name) <= width) {
        return name;
    }
    /* Names tend to differ at their ends, so the cut is made in the middle. */
    size_t room = width > 3 ? width - 3 : 0, tail_width = room * 2 / 5;
    const char *head_end = fitting_end(name, room - tail_width);
    const char *tail = fitting_end(name, px_text_width(name) - tail_width);
    if (px_text_width(tail) > tail_width) {
        take_width(&tail);
    }
    return px_pool_printf(pool, "%.*s...%s", (int)(head_end - name), name, tail);
}

void px_print_wrapped(FILE *stream, const char *text, size_t indent, size_t width) {
    size_t room = width > indent + 2 ? width - indent : 2;
    while (*text) {
        const char *end = fitting_end(text, room);
        const char *space = *end ? memrchr(text, ' ', (size_t)(end - text) + 1) : NULL;
        end = space && space > text ? space : end;
        fprintf(stream, "%*s%.*s\n", (int)indent, "", (int)(end - text), text);
        text = end + strspn(end, " ");
    }
}
