#include "machine/metadata.h"

namespace sim {

Metadata Metadata::parse(std::span<const u8> &bytes, int depth) {
  auto malformed = [] { return Fault{Fault::Image, "the metadata is malformed"}; };
  auto take = [&](u64 count) {
    if (count > bytes.size() || depth > 16) throw malformed();
    const auto taken = bytes.first(count);
    bytes = bytes.subspan(count);
    return taken;
  };
  auto integer = [&](unsigned size) {
    u64 value = 0;
    for (u8 byte : take(size)) value = value << 8 | byte;
    return value;
  };
  Metadata value;
  auto text = [&](u64 size) {
    const auto taken = take(size);
    value.text.assign(taken.begin(), taken.end());
  };
  auto items = [&](u64 count) {
    while (count--) value.items.push_back(parse(bytes, depth + 1));
  };
  const u8 tag = integer(1);
  if (tag < 0x80 || tag >= 0xe0) value.number = i8(tag);
  else if (tag < 0x90) items(2 * (tag & 15));
  else if (tag < 0xa0) items(tag & 15);
  else if (tag < 0xc0) text(tag & 31);
  else if (tag <= 0xc3) value.number = tag == 0xc3;
  else if (tag >= 0xcc && tag <= 0xd3) value.number = integer(1 << (tag & 3));
  else if (tag >= 0xd9 && tag <= 0xdb) text(integer(1 << (tag - 0xd9)));
  else if (tag >= 0xdc) items(integer(tag & 1 ? 4 : 2) * (tag >= 0xde ? 2 : 1));
  else throw malformed();
  return value;
}

const Metadata &Metadata::operator[](std::string_view key) const {
  static const Metadata &absent = *new Metadata;
  for (size_t i = 0; i + 1 < items.size(); i += 2)
    if (items[i].text == key) return items[i + 1];
  return absent;
}

}  // namespace sim
