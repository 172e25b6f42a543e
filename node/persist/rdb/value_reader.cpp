#include "node/persist/rdb/value_reader.hpp"

#include "node/rdb/module.hpp"
#include "node/store/traits.hpp"

namespace picket::node::rdb {

Result<EntryPtr> ValueReader::read(Tag tag, std::string_view key, UnixMillis deadline,
                                   std::string_view active_times) {
  const bool foreign_number = version_ == kValkeyVersion ? tag > Tag::ValkeyHashWithDeadlines
                                                         : tag == Tag::ValkeyHashWithDeadlines;
  const Form form{tag, tag == Tag::Module ? TRY(loading_.in.length()) : 0};
  if (const TypeTraits* row = foreign_number ? nullptr : traits_for(form)) {
    loading_.tag = tag;
    loading_.module = form.module;
    loading_.key = key;
    loading_.deadline = deadline;
    loading_.active_times = active_times;
    return row->load(loading_);
  }
  if (tag == Tag::Module) {
    return fail("Picket does not support its type, {}, which a module defines",
                module_name(form.module));
  }
  return fail("Picket does not support its type, number {}", static_cast<int>(tag));
}

}  // namespace picket::node::rdb
