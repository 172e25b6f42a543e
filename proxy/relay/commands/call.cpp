#include "proxy/relay/commands/call.hpp"

namespace picket::proxy {

void Pending::send_with(FunctionRef<Status(resp::Writer&)> write) const {
  Buffer buffer;
  resp::Writer writer{buffer, request_->envelope.protocol};
  const Status status = write(writer);
  status ? send(buffer.view()) : send(encode_error(status.message()));
}

Request& Pending::part(Slot slot, std::string bytes, bool writes) const {
  return part(Place{request_->envelope.place.database, slot}, std::move(bytes), writes);
}

Request& Pending::part(Place place, std::string bytes, bool writes) const {
  if (writes) client_->written.add(backend().routes(), place);
  Request& request = backend().make_request(request_->envelope);
  request.envelope.place = place;
  request.envelope.writes = writes;
  request.bytes = std::move(bytes);
  return request;
}

std::vector<Request*> Pending::part_for_shards(const std::string& bytes, bool writes) const {
  std::vector<Request*> parts;
  for (const ShardId shard : backend().routes().serving()) {
    parts.push_back(&part(Place{.shard = shard}, bytes, writes));
  }
  return parts;
}

bool Pending::ask(Request& request, std::function<void(std::string_view)> then) const {
  request.extra().then = [then = std::move(then)](Request&, std::string_view reply) {
    then(reply);
  };
  return backend().submit(request);
}

void shorten_patience(std::span<Request* const> parts, const Backend& backend) {
  for (Request* part : parts) part->deadline = std::min(part->deadline, backend.now() + 2s);
}

}  // namespace picket::proxy
