// Formats a kernel's printf as HIP does: with the host's printf, one conversion at a time.
#include <algorithm>

#include "hip/hostcall.h"

namespace sim {
namespace {

std::string takeString(std::span<const u64> &words) {
  const char *start = reinterpret_cast<const char *>(words.data());
  const std::string text(start, strnlen(start, words.size_bytes()));
  words = words.subspan(std::min(text.size() / 8 + 1, words.size()));
  return text;
}

u64 takeWord(std::span<const u64> &words) {
  const u64 word = words[0];
  words = words.subspan(1);
  return word;
}

// `stars` are the values for a width and a precision of `*`.
template <class... Stars>
int convert(FILE *stream, const std::string &spec, std::span<const u64> &words, Stars... stars) {
  if (words.empty()) return 0;
  if constexpr (sizeof...(stars) < 2)
    if (size_t(std::ranges::count(spec, '*')) > sizeof...(stars))
      return convert(stream, spec, words, stars..., int(takeWord(words)));
  if (spec.back() == 's') {
    // HIP steps over a string by what it printed, which a width or a precision changes.
    std::span<const u64> text = words;
    const int count = fprintf(stream, spec.c_str(), stars..., takeString(text).c_str());
    words = words.subspan(std::min(size_t(count) / 8 + 1, words.size()));
    return count;
  }
  const u64 word = takeWord(words);
  if (spec.back() == 'n') return 0;
  if (strchr("fFeEgGaA", spec.back()))
    return fprintf(stream, spec.c_str(), stars..., bit_cast<double>(word));
  return fprintf(stream, spec.c_str(), stars..., word);
}

}  // namespace

int printMessage(std::span<const u64> words) {
  if (words.size() < 2 || words[0] > 1) return -1;
  FILE *stream = takeWord(words) ? stderr : stdout;
  const std::string format = takeString(words);
  int count = 0;
  for (size_t at = 0; at < format.size();) {
    if (format[at] != '%' || format[at + 1] == '%') {
      fputc(format[at], stream), count++;
      at += format[at] == '%' ? 2 : 1;
      continue;
    }
    const size_t end = format.find_first_of("diouxXfFeEgGaAcspn", at);
    if (end == format.npos || words.empty()) break;
    count += convert(stream, format.substr(at, end + 1 - at), words);
    at = end + 1;
  }
  fflush(stream);
  return count;
}

}  // namespace sim
