#include "cli/help/notes.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace picket::cli {
namespace {

struct Note {
  std::string_view command;
  std::string_view text;
  std::string_view examples;
};

constexpr Note kNotes[] = {
    {"picket", "Each subcommand has a --help of its own.", R"(
  picket up                 a cluster on this machine, with its proxy on port 6379
  picket status             its shards, roles and lag
  picket node redis.conf    a standalone server)"},
    {"node",
     "Without --sentinels it is a standalone server. With them it joins --shard, and the\n"
     "sentinels make it the primary or a replica. Without --shard it is a spare. On SIGTERM\n"
     "a primary hands over first.",
     R"(
  picket node /etc/redis/redis.conf
  picket node --dir /data --sentinels s0:26379,s1:26379,s2:26379 --shard shard0)"},
    {"sentinel", "Run three or five, on different machines, each with the same --peers.", R"(
  picket sentinel --dir /data --peers s0:26379,s1:26379,s2:26379 --shards shard0,shard1)"},
    {"proxy", "It keeps no data, so any number can run. For its clients a failover is a pause.", R"(
  picket proxy --sentinels s0:26379,s1:26379,s2:26379)"},
    {"up",
     "It listens on loopback, restarts any process that dies, and stops them all on Ctrl-C.\n"
     "The data stays for the next start.",
     R"(
  picket up
  picket up --shards 1 --port 7000 --dir small)"},
    {"status",
     "A cluster is whole when every slot is served and every replica is in sync. Without\n"
     "--sentinels, this and the other admin commands address the cluster of `picket up`.",
     R"(
  picket status --sentinels s0:26379,s1:26379,s2:26379
  picket status --wait 60 --json
  picket status --strict)"},
    {"config",
     "A change holds for every process, present and future, and wins over files and flags.\n"
     "Users are changed with ACL SETUSER at a proxy, and are among the changes listed.",
     R"(
  picket config set maxmemory 2gb
  picket config get 'maxmemory*'
  picket config unset maxmemory
  picket config changes --json)"},
    {"top", "Nodes and proxies sample their requests only while somebody looks.", R"(
  picket top
  picket top --once --json)"},
    {"failover", "No write is lost. It returns once the new primary serves.", R"(
  picket failover shard0
  picket failover shard0 --to node1:6379)"},
    {"move", "Clients carry on meanwhile. The move goes on if this command is interrupted.", R"(
  picket move --slots 0-999,1234 --to shard1
  picket move --databases 2 --to shard0
  picket move --cancel)"},
    {"rebalance", "Run it after starting the nodes of a new shard. Clients carry on meanwhile.", R"(
  picket rebalance --dry-run
  picket rebalance --by memory
  picket rebalance --by load --watch 30)"},
    {"drain", "To remove the shard, then stop its nodes and forget each of them.", R"(
  picket drain shard3)"},
    {"forget", "Stop the process first. `picket status` shows the addresses.", R"(
  picket forget node7:6379)"},
    {"may-stop",
     "It fails while the process is a shard's last working copy, or while the sentinels'\n"
     "majority depends on it. It changes nothing, so ask about one process at a time.",
     R"(
  picket may-stop node1:6379 --wait 600)"},
    {"drill",
     "It exits with 0 only if no write was lost or doubled, no read was stale and no lock was\n"
     "granted twice. Without --sentinels it starts a throwaway cluster.",
     R"(
  picket drill kill pause --rounds 5 --html drill.html
  picket drill switchover --sentinels s0:26379,s1:26379,s2:26379 --max-outage 200)"},
    {"check", "It reads Picket's files and Redis's, and fails if one is damaged.", R"(
  picket check /backups/shop --command flushall
  picket check /var/lib/picket/node
  picket check backup.rdb)"},
    {"import", "A live source is copied, then followed until Ctrl-C or --until-idle.", R"(
  picket import backup.rdb --to 127.0.0.1:6379
  picket import redis://old:6379 --until-idle 5
  picket import redis://queues:6379 --db 0:1 --match 'bull:*')"},
    {"verify", "It reads every key once, and names those that differ.", R"(
  picket verify --against old:6379 --sentinels s0:26379,s1:26379,s2:26379
  picket verify --against old:6379 --node 127.0.0.1:6379)"},
    {"backup",
     "Without --follow it adds one consistent copy to the archive. With it, every moment can\n"
     "be restored; on Ctrl-C it takes in all that was acknowledged before, and exits.",
     R"(
  picket backup --to /backups/shop --sentinels s0:26379,s1:26379,s2:26379
  picket backup --to /backups/shop --follow --keep 7d --http-port 9400)"},
    {"restore",
     "It checks every file that it needs before it writes. If it is interrupted, the same\n"
     "command goes on with it.",
     R"(
  picket restore --from /backups/shop --to 127.0.0.1:6379 --until 2026-03-01T12:00:00Z
  picket restore --from /backups/shop --to 127.0.0.1:6379 --match 'cart:*' --merge)"},
    {"export", "The file holds all shards at one moment.", R"(
  picket export --rdb dump.rdb
  picket export --rdb dump.rdb --from /backups/shop --until 1772366400.25)"},
    {"mirror",
     "The target expires nothing, and a Picket takes no other writes, until --cut-over.\n"
     "Ctrl-C only stops the mirror; the next one goes on from the position at the target.",
     R"(
  picket mirror --to standby:6379 --sentinels s0:26379,s1:26379,s2:26379
  picket mirror --to standby:6379 --cut-over)"},
    {"settings", "Each works as a flag, a line of a file, and a PICKET_ variable.", R"(
  picket settings | grep maxmemory)"},
};

}  // namespace

std::string help_notes(std::string_view command) {
  const Note* note = std::ranges::find(kNotes, command, &Note::command);
  if (note == std::end(kNotes)) return "";
  return fmt::format("\n{}\n\nExamples:{}\n", note->text, note->examples);
}

}  // namespace picket::cli
