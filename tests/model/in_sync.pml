/*
 * One shard's in-sync set, with promotion (sentinel/planner and node/replication).
 *
 * The sentinels are one committed document, which each node learns late. Promotion may happen at
 * any moment, since every failure vote may be wrong. A node's data is the set of writes that it
 * holds. One node may crash and come back with nothing that it had not fsynced.
 *
 * Checked: whoever is promoted holds every acknowledged write, and some node always does.
 * Each -DNO_... removes one rule, and must make the check fail.
 */

#ifndef N
#define N 2
#endif
#ifndef WRITES
#define WRITES 2
#endif
#ifndef REVISIONS
#define REVISIONS 4
#endif

#define BIT(i) (1 << (i))
#define HAS(set, i) ((set) & BIT(i))
#define COVERS(a, b) (((a) & (b)) == (b))
#define NOBODY N

/* The document. A member in `stale` has restarted since it joined; the sentinels know it of those
   in `registered`. */
byte revision, epoch, primary, in_sync, stale, registered;

/* Each node's view of the document, and its data. */
byte seen_revision[N], seen_epoch[N], seen_primary[N], seen_set[N];
byte data[N], synced[N];
byte data_epoch[N]; /* The last epoch marker in its history. */
byte synced_epoch[N];

/* A primary's wait set, and its open request to replace the in-sync set. */
byte waits[N], request[N], request_revision[N];
byte may_be_alone[N]; /* The request would leave it alone, and may have committed unseen. */

byte acknowledged, writes, crashes;

#define LEADS(p) (seen_primary[p] == p)
#define FOLLOWS(r, p) (seen_primary[r] == p && seen_epoch[r] == seen_epoch[p])
#define CAUGHT_UP(r, p) (data[r] == data[p] && data_epoch[r] == data_epoch[p])

#ifdef NO_EPOCH_IN_ACK
#define OFFSET(n) ((data[n] & 1) + (data[n] >> 1 & 1) + (data[n] >> 2 & 1))
#define ACKS(r, p) (OFFSET(r) >= OFFSET(p))
#else
#define ACKS(r, p) (FOLLOWS(r, p) && CAUGHT_UP(r, p))
#endif
#define PASSES(r, p) (r >= N || r == p || !HAS(waits[p], r) || ACKS(r % N, p))
#define ALL_ACK(p) (PASSES(0, p) && PASSES(1, p) && PASSES(2, p))

inline save(n) {
  synced[n] = data[n];
  synced_epoch[n] = data_epoch[n]
}

inline learn(n) {
  if
  :: primary == n && !HAS(stale, n) -> data_epoch[n] = epoch
  :: else
  fi;
  seen_revision[n] = revision;
  seen_epoch[n] = epoch;
  seen_set[n] = in_sync;
#ifdef NO_INCARNATIONS
  seen_primary[n] = primary;
#else
  seen_primary[n] = (primary == n && HAS(stale, n) -> NOBODY : primary);
#endif
  /* A higher revision settles the open request, one way or the other. */
  may_be_alone[n] = false;
  waits[n] = (LEADS(n) -> in_sync : 0)
}

/* An addition that is only proposed counts for nothing after a restart. */
#ifdef NO_FSYNC_WHILE_ADDING
#define IS_ALONE(p) (waits[p] == BIT(p))
#else
#define IS_ALONE(p) (seen_set[p] == BIT(p))
#endif

inline release(p) {
#ifndef NO_FSYNC_ALONE
  if
  :: IS_ALONE(p) || may_be_alone[p] -> save(p)
  :: else
  fi;
#endif
  acknowledged = acknowledged | data[p];
  assert(HAS(stale, primary) || COVERS(data[primary], acknowledged))
}

inline ask(p, set) {
  request[p] = set;
  request_revision[p] = seen_revision[p];
#ifndef NO_FSYNC_WHILE_ASKING
  may_be_alone[p] = may_be_alone[p] || request[p] == BIT(p)
#endif
}

inline decide(p) {
  in_sync = request[p];
  stale = stale & in_sync;
  registered = registered & in_sync;
  revision++;
  request[p] = 0
}

inline promote(n) {
  /* An undetected restart may be promoted, but then that incarnation never serves. */
  assert(HAS(stale, n) || COVERS(data[n], acknowledged));
#ifdef NO_KEEPING_DEPOSED
  in_sync = in_sync & ~BIT(primary);
#endif
  in_sync = in_sync | BIT(n);
  primary = n;
  epoch++;
  revision++
}

inline recover(n) {
  stale = stale & ~BIT(n);
  registered = registered & ~BIT(n);
  promote(n)
}

inline crash(n) {
  crashes++;
  data[n] = synced[n];
  data_epoch[n] = synced_epoch[n];
  stale = stale | (in_sync & BIT(n));
  /* The sentinels ignore a request that adds the old incarnation. */
  request[0] = (HAS(request[0] & ~in_sync, n) -> 0 : request[0]);
  request[1] = (HAS(request[1] & ~in_sync, n) -> 0 : request[1]);
  request[N - 1] = (HAS(request[N - 1] & ~in_sync, n) -> 0 : request[N - 1]);
  seen_primary[n] = NOBODY;
  seen_revision[n] = 255;
  waits[n] = 0
}

#ifdef NO_COMPARE_AND_SWAP
#define IS_FRESH(p) true
#else
#define IS_FRESH(p) (request_revision[p] == revision)
#endif

#ifdef NO_IN_SYNC_PROMOTION
#define PROMOTABLE(n) true
#else
#define PROMOTABLE(n) (HAS(in_sync, n) && !HAS(registered, n))
#endif

#ifdef NO_WAITING_FOR_ADDITION
#define JOIN_WAIT_SET(r, p) skip
#else
#define JOIN_WAIT_SET(r, p) waits[p] = waits[p] | BIT(r)
#endif

#ifdef NO_WAITING_FOR_REMOVAL
#define LEAVE_WAIT_SET(r, p) waits[p] = waits[p] & ~BIT(r)
#else
#define LEAVE_WAIT_SET(r, p) skip
#endif

#ifdef NO_CATCHING_UP
#define MAY_ADD(r, p) true
#else
#define MAY_ADD(r, p) ACKS(r, p)
#endif

/* Before it goes on alone, a primary makes sure of all that it holds. */
#ifdef NO_FSYNC_BEFORE_REMOVAL
#define BEFORE_REMOVAL(p) skip
#else
#define BEFORE_REMOVAL(p) save(p)
#endif

#define AHEAD(a, b) \
  (data_epoch[a] > data_epoch[b] || (data_epoch[a] == data_epoch[b] && data[a] >= data[b]))
#define AHEAD_OF_MEMBER(n, m) (m >= N || !HAS(in_sync, m) || AHEAD(n, m % N))
#ifdef NO_WAITING_FOR_ALL
#define MAY_RECOVER(n) HAS(registered, n)
#else
#define MAY_RECOVER(n) (HAS(registered, n) && registered == in_sync && \
  AHEAD_OF_MEMBER(n, 0) && AHEAD_OF_MEMBER(n, 1) && AHEAD_OF_MEMBER(n, 2))
#endif

#define CAN_COMMIT (revision < REVISIONS)
#define CAN_ASK(p) (LEADS(p) && request_revision[p] < seen_revision[p])

#define ALONE(n) \
  :: d_step { seen_revision[n] != revision -> learn(n) } \
  :: d_step { LEADS(n) && writes < WRITES -> data[n] = data[n] | BIT(writes); writes++ } \
  :: d_step { LEADS(n) && ALL_ACK(n) && !COVERS(acknowledged, data[n]) -> release(n) } \
  :: d_step { request[n] && IS_FRESH(n) && CAN_COMMIT -> decide(n) } \
  :: d_step { primary != n && PROMOTABLE(n) && CAN_COMMIT -> promote(n) } \
  :: d_step { MAY_RECOVER(n) && CAN_COMMIT -> recover(n) } \
  :: d_step { crashes == 0 -> crash(n) } \
  :: d_step { HAS(stale & ~registered, n) -> registered = registered | BIT(n) }

/* What primary `p` does with replica `r`. A sync replaces the replica's data in one step. */
#define WITH(p, r) \
  :: d_step { LEADS(p) && FOLLOWS(r, p) && !CAUGHT_UP(r, p) -> \
       data[r] = data[p]; data_epoch[r] = data_epoch[p] } \
  :: d_step { CAN_ASK(p) && !HAS(seen_set[p], r) && MAY_ADD(r, p) -> \
       JOIN_WAIT_SET(r, p); ask(p, seen_set[p] | BIT(r)) } \
  :: d_step { CAN_ASK(p) && HAS(seen_set[p], r) -> \
       BEFORE_REMOVAL(p); LEAVE_WAIT_SET(r, p); ask(p, seen_set[p] & ~BIT(r)) }

active proctype shard() {
  d_step { revision = 1; epoch = 1; primary = 0; in_sync = 3; learn(0); learn(1) }
end:
  do
  ALONE(0) ALONE(1) WITH(0, 1) WITH(1, 0)
#if N > 2
  ALONE(2) WITH(0, 2) WITH(2, 0) WITH(1, 2) WITH(2, 1)
#endif
  od
}
