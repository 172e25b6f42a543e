#pragma once

#include "node/links/links.hpp"
#include "node/links/seats.hpp"

namespace picket::node {

/// Numbers a connection's requests and stores the replies to its writes. After the first refusal it
/// refuses everything, so that the proxy can send it all elsewhere in the same order.
class Links::Tap final : public ReplyTap, private Seats::Link {
 public:
  /// Without a `link`, the connection is for reads, and a replica may serve it.
  Tap(Links& owner, Session& session, LinkRecord* link, uint64_t last_sequence);
  ~Tap() override;

  /// Adds the commands that only a link may send.
  static void add_commands(Registry& registry);
  void tidy() { seats_.tidy(); }

 private:
  static Result<Tap*> of(const Context& ctx);
  static Status acknowledge(Context& ctx, Args args);
  static Status act_for(Context& ctx, Args args);
  static Status cancel(Context& ctx, Args args);
  static Status describe_next(Context& ctx, Args args);
  static Status run_as(Context& ctx, Args args);

  Status admit(const Call& call) override;
  void finish(const catalog::Command* command, Buffer& out, size_t start, bool ran) override;
  [[nodiscard]] bool holds_back(const Call& call) const override;
  void set_aside(const Call& call) override;
  void on_closing() override { stop(); }
  Status check_room() const override;
  void on_late_reply(const LinkRequest& request, const catalog::Command* command, Session& seat,
                     bool ran) override;
  void on_untidy() override;

  /// Puts the reply at out[start..] into its final form.
  void amend(const LinkRequest& request, const catalog::Command* command, Buffer& out, size_t start,
             bool ran);
  void guard_what_follows(const catalog::Command* failed, std::string_view error);
  void mark_if_refused(const catalog::Command* command, Buffer& out, size_t start, bool ran);
  [[nodiscard]] Duration age_of_what_was_read() const;
  void stop();
  void switch_user();
  void store(uint64_t sequence, std::string_view reply);

  Links& owner_;
  Engine& engine_ = owner_.engine_;
  const Settings& settings_ = engine_.settings();
  Session& session_;
  LinkRecord* link_;
  /// Of the last reply.
  ReplyPlace place_;
  ReplyPlace shared_up_to_;
  /// The request that is being answered.
  LinkRequest request_;
  resp::Writer::Limit reply_limit_;
  uint64_t behalf_ends_ = 0;  ///< The last command that PICKET FOR is about.
  bool greeted_ = false;
  bool stopped_ = false;

  std::string guest_rules_;
  std::shared_ptr<const access::User> guest_;
  std::shared_ptr<const access::User> own_user_;  ///< Set while the session runs as the guest.
  bool guest_is_next_ = false;
  std::string rules_refusal_;  ///< Set if the last command was a PICKET AS that failed.
  Seats seats_{engine_, session_, *this};
};

Result<uint64_t> parse_sequence(std::string_view word);

}  // namespace picket::node
