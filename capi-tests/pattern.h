// The TEXT of a fixture's directive, matched against lines. docs/testing.md has the syntax.

#ifndef CAPI_TESTS_PATTERN_H_
#define CAPI_TESTS_PATTERN_H_

#include <stdbool.h>
#include <string.h>

typedef struct {
  const char *name, *word;
  size_t name_length, word_length;
} Capture;

// A later capture hides an earlier one of the same name.
typedef struct {
  Capture items[256];
  size_t count;
} Captures;

static bool starts_with(const char* text, const char* prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

static const Capture* find_capture(const Captures* captures, const char* name, size_t length) {
  for (size_t n = captures->count; n-- > 0;) {
    const Capture* capture = &captures->items[n];
    if (capture->name_length == length && memcmp(capture->name, name, length) == 0) return capture;
  }
  return NULL;
}

static bool matches(const char* pattern, const char* line, Captures* captures);

// A line ends at a line break or a zero byte.
static bool matches_here(const char* pattern, const char* line, Captures* captures) {
  for (;; ++pattern, ++line) {
    if (!*pattern) return true;
    if (strcmp(pattern, "$") == 0) return !*line || *line == '\n';
    if (starts_with(pattern, "{{.*}}")) return matches(pattern + 6, line, captures);
    const char* close = starts_with(pattern, "[[") ? strstr(pattern + 2, "]]") : NULL;
    if (close) {
      const bool defines = close[-1] == ':';
      const Capture here = {pattern + 2, line, (size_t)(close - pattern - 2 - defines), strcspn(line, " \n")};
      if (!defines) {
        const Capture* known = find_capture(captures, here.name, here.name_length);
        return known && known->word_length == here.word_length && memcmp(known->word, line, here.word_length) == 0 &&
               matches_here(close + 2, line + here.word_length, captures);
      }
      if (!here.word_length || captures->count == sizeof captures->items / sizeof here) return false;
      captures->items[captures->count++] = here;
      const bool found = matches_here(close + 2, line + here.word_length, captures);
      captures->count -= !found;
      return found;
    }
    if (*pattern != *line) return false;
  }
}

// Whether `pattern` matches somewhere in the line. If so, its captures are added.
static bool matches(const char* pattern, const char* line, Captures* captures) {
  for (;; ++line) {
    if (matches_here(pattern, line, captures)) return true;
    if (!*line || *line == '\n') return false;
  }
}

static const char* next_line(const char* line) {
  line += strcspn(line, "\n");
  return line + (*line == '\n');
}

// The number of lines that match. No capture is kept.
static size_t count_matches(const char* pattern, const char* text, Captures* captures) {
  const size_t kept = captures->count;
  size_t count = 0;
  for (; *text; text = next_line(text), captures->count = kept) count += matches(pattern, text, captures);
  return count;
}

// Whether something has captured each [[name]] by the time that `pattern` uses it.
static bool names_are_known(const char* pattern, Captures* captures) {
  const size_t kept = captures->count;
  bool known = true;
  for (const char* close; (pattern = strstr(pattern, "[[")) && (close = strstr(pattern, "]]")); pattern = close) {
    const size_t length = (size_t)(close - pattern - 2);
    if (close[-1] != ':') {
      known = known && find_capture(captures, pattern + 2, length);
    } else if (captures->count < sizeof captures->items / sizeof(Capture)) {
      captures->items[captures->count++] = (Capture){pattern + 2, "", length - 1, 0};
    }
  }
  captures->count = kept;
  return known;
}

#endif  // CAPI_TESTS_PATTERN_H_
