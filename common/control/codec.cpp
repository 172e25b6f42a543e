#include "common/control/codec.hpp"

#include <limits>

#include <boost/pfr/core.hpp>

#include "proto/control.pb.h"

namespace picket::control {
namespace {

using Proto = google::protobuf::Message;
using Field = const google::protobuf::FieldDescriptor*;
using topology::Topology;
using topology::TopologyPtr;

/// Pairs the members of a struct, in order, with the fields of the message generated from it.
class FieldWalker {
 public:
  explicit FieldWalker(const Proto& proto)
      : schema_(*proto.GetDescriptor()), access_(*proto.GetReflection()) {}

 protected:
  template <class Struct>
  void for_each_field(Struct& value, auto visit) const {
    INVARIANT(schema_.field_count() == boost::pfr::tuple_size_v<std::remove_const_t<Struct>>);
    int index = 0;
    boost::pfr::for_each_field(value, [&](auto& member) { visit(schema_.field(index++), member); });
  }

  const google::protobuf::Descriptor& schema_;
  const google::protobuf::Reflection& access_;
};

class Encoder : FieldWalker {
 public:
  explicit Encoder(Proto& proto) : FieldWalker(proto), proto_(proto) {}

  template <class Struct>
  void write(const Struct& value) {
    for_each_field(value, [this](Field field, const auto& member) { this->put(field, member); });
  }
  template <class... Kinds>
  void write(const std::variant<Kinds...>& value) {
    INVARIANT(schema_.field_count() == sizeof...(Kinds));
    const Field field = schema_.field(static_cast<int>(value.index()));
    std::visit([&](const auto& kind) { put(field, kind); }, value);
  }

 private:
  void put(Field field, const std::string& value) { access_.SetString(&proto_, field, value); }
  void put(Field field, bool value) { access_.SetBool(&proto_, field, value); }
  void put(Field field, uint16_t value) { access_.SetUInt32(&proto_, field, value); }
  void put(Field field, uint32_t value) { access_.SetUInt32(&proto_, field, value); }
  void put(Field field, uint64_t value) { access_.SetUInt64(&proto_, field, value); }
  void put(Field field, Duration value) {
    access_.SetUInt64(&proto_, field, std::max(value, Duration{}).count());
  }
  void put(Field field, topology::Outcome value) {
    access_.SetEnumValue(&proto_, field, static_cast<int>(value));
  }
  void put(Field field, topology::FeatureLevel value) { put(field, static_cast<uint32_t>(value)); }
  void put(Field field, const TopologyPtr& value) {
    if (value) put(field, *value);
  }
  void put(Field field, const std::vector<uint32_t>& values) {
    for (const uint32_t value : values) access_.AddUInt32(&proto_, field, value);
  }
  template <class Struct>
  void put(Field field, const std::vector<Struct>& values) {
    for (const Struct& value : values) Encoder{*access_.AddMessage(&proto_, field)}.write(value);
  }
  template <class Struct>
  void put(Field field, const std::optional<Struct>& value) {
    if (value) put(field, *value);
  }
  template <class Struct>
  void put(Field field, const Struct& value) {
    Encoder{*access_.MutableMessage(&proto_, field)}.write(value);
  }

  Proto& proto_;
};

class Decoder : FieldWalker {
 public:
  /// `status` is set if the message is not acceptable.
  Decoder(const Proto& proto, Status& status)
      : FieldWalker(proto), proto_(proto), status_(status) {}

  template <class Struct>
  void read(Struct& value) {
    for_each_field(value, [this](Field field, auto& member) { this->get(field, member); });
  }
  template <class... Kinds>
  void read(std::variant<Kinds...>& value) {
    const Field field = access_.GetOneofFieldDescriptor(proto_, schema_.oneof_decl(0));
    if (!field) {
      status_ = fail("a {} of an unknown kind", schema_.name());
      return;
    }
    int index = 0;
    ((index++ == field->index() ? get(field, value.template emplace<Kinds>()) : void()), ...);
  }

 private:
  uint64_t at_most(uint64_t limit, Field field, uint64_t value) {
    if (value > limit) status_ = fail("{} is out of range", field->full_name());
    return std::min(value, limit);
  }

  void get(Field field, std::string& value) { value = access_.GetString(proto_, field); }
  void get(Field field, bool& value) { value = access_.GetBool(proto_, field); }
  void get(Field field, uint16_t& value) {
    value = static_cast<uint16_t>(at_most(UINT16_MAX, field, access_.GetUInt32(proto_, field)));
  }
  void get(Field field, uint32_t& value) { value = access_.GetUInt32(proto_, field); }
  void get(Field field, uint64_t& value) { value = access_.GetUInt64(proto_, field); }
  void get(Field field, Duration& value) {
    value = Duration(at_most(INT64_MAX, field, access_.GetUInt64(proto_, field)));
  }
  void get(Field field, topology::Outcome& value) {
    value = static_cast<topology::Outcome>(
        at_most(wire::Reply::Outcome_MAX, field, access_.GetEnumValue(proto_, field)));
  }
  void get(Field field, topology::FeatureLevel& value) {
    value = std::max(topology::FeatureLevel{access_.GetUInt32(proto_, field)},
                     topology::FeatureLevel::Initial);
  }
  void get(Field field, TopologyPtr& value) {
    if (!access_.HasField(proto_, field)) return;
    auto document = std::make_shared<Topology>();
    get(field, *document);
    if (status_.ok()) status_ = topology::validate(*document);
    value = std::move(document);
  }
  void get(Field field, std::vector<uint32_t>& values) {
    for (int i = 0; i < access_.FieldSize(proto_, field); ++i)
      values.push_back(access_.GetRepeatedUInt32(proto_, field, i));
  }
  template <class Struct>
  void get(Field field, std::vector<Struct>& values) {
    for (int i = 0; i < access_.FieldSize(proto_, field); ++i)
      Decoder{access_.GetRepeatedMessage(proto_, field, i), status_}.read(values.emplace_back());
  }
  template <class Struct>
  void get(Field field, std::optional<Struct>& value) {
    if (access_.HasField(proto_, field)) get(field, value.emplace());
  }
  template <class Struct>
  void get(Field field, Struct& value) {
    Decoder{access_.GetMessage(proto_, field), status_}.read(value);
  }

  const Proto& proto_;
  Status& status_;
};

template <class Value>
Result<Value> decode_as(const Proto& proto) {
  Value value;
  Status status;
  Decoder{proto, status}.read(value);
  if (!status) return status.take_error();
  return value;
}

}  // namespace

void encode(const topology::Message& message, wire::Envelope& envelope) {
  Encoder{envelope}.write(message);
}

Result<topology::Message> decode(const wire::Envelope& envelope) {
  return decode_as<topology::Message>(envelope);
}

std::string serialize(const topology::SentinelState& state) {
  wire::SentinelState proto;
  Encoder{proto}.write(state);
  return proto.SerializeAsString();
}

Result<topology::SentinelState> parse_state(std::string_view bytes) {
  wire::SentinelState proto;
  if (!proto.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    return fail("it is not a Protobuf message");
  return decode_as<topology::SentinelState>(proto);
}

}  // namespace picket::control
