/*
 * One slot that moves to and fro between two shards (sentinel/planner/moves, node/migration).
 *
 * The sentinels are one committed document, which each primary learns late, and a request may be
 * delayed for ever. Each shard stands for what in_sync.pml shows of it: it has one primary that can
 * answer, and a promotion, at any moment, keeps just what its in-sync set had. The slot's value is
 * a count of writes. A copy adds to what the target holds, as RPUSH does.
 *
 * Checked: whoever serves the slot holds exactly the acknowledged writes.
 * Each -DNO_... removes one rule, and must make the check fail.
 */

#ifndef ATTEMPTS
#define ATTEMPTS 3
#endif
#ifndef PROMOTIONS
#define PROMOTIONS 1
#endif
#ifndef WRITES
#define WRITES 3
#endif

#define BIT(i) (1 << (i))
#define OTHER(n) (1 - (n))

/* The document, and each primary's view of it. `attempt` is 0 while there is none. */
byte owner, attempt, source, handed_off, last_attempt;
byte seen_owner[2], seen_attempt[2], seen_source[2], seen_handed_off[2];

/* The slot's value at each primary, and at its in-sync set. */
byte data[2], replicated[2];

/* A source. */
#define OPENING 0
#define COPYING 1
#define SEALED 2
#define HANDING_OFF 3
#define OVER 4
byte phase[2], sent[2];
/* A target: the attempt whose import has begun, and whether END has come. */
byte import[2], ended[2];

/* Sets of attempts: those whose END was answered, and whose hand-off was asked for. */
byte answered, asked;
byte acknowledged, promotions;

#define SENDS(n) (seen_attempt[n] && seen_source[n] == n)
#define RECEIVES(n) (seen_attempt[n] && seen_source[n] != n && !seen_handed_off[n])
#define CONNECTED(n) (SENDS(n) && import[OTHER(n)] == seen_attempt[n])
#define IS_BEHIND(n) (seen_owner[n] != owner || seen_attempt[n] != attempt || \
  seen_handed_off[n] != handed_off)

#ifdef NO_SEAL
#define HOLDS(n) false
#else
#define HOLDS(n) (phase[n] == SEALED || phase[n] == HANDING_OFF)
#endif
#define SERVES(n) (seen_owner[n] == n && !HOLDS(n))

#ifdef NO_SEAL_UNTIL_COMMIT
#define MAY_ABANDON(n) (phase[n] <= HANDING_OFF)
#else
#define MAY_ABANDON(n) (phase[n] < HANDING_OFF)
#endif

#ifdef NO_WAITING_FOR_TARGET
#define TARGET_READY(n) true
#else
#define TARGET_READY(n) (answered & BIT(seen_attempt[n]))
#endif

#ifdef NO_REPLICATED_IMPORT
#define MAY_ANSWER(n) true
#else
#define MAY_ANSWER(n) (replicated[n] == data[n])
#endif

#ifdef NO_CLEARING_LEFTOVERS
#define IS_CLEAR(n) true
#else
#define IS_CLEAR(n) (data[n] == 0)
#endif

#ifdef NO_SPARING_IMPORT
#define IS_LEFTOVER(n) (seen_owner[n] != n && !SENDS(n))
#else
#define IS_LEFTOVER(n) (seen_owner[n] != n && !SENDS(n) && !import[n])
#endif

#ifdef NO_ATTEMPT_NUMBERS
#define IS_ASKED asked
#else
#define IS_ASKED (asked & BIT(attempt))
#endif

inline learn(n) {
  if
  :: seen_attempt[n] != attempt -> phase[n] = OPENING; sent[n] = 0
  :: seen_attempt[n] == attempt && handed_off && source == n -> phase[n] = OVER
  :: else
  fi;
  seen_owner[n] = owner;
  seen_attempt[n] = attempt;
  seen_source[n] = source;
  seen_handed_off[n] = handed_off;
  if
  :: !RECEIVES(n) || import[n] != attempt -> import[n] = 0; ended[n] = false
  :: else
  fi
}

inline end_attempt() {
  attempt = 0;
  handed_off = false
}

inline promote(n) {
  promotions++;
#ifndef NO_ABORT_ON_PROMOTION
  end_attempt();
#endif
  data[n] = replicated[n];
  seen_attempt[n] = 255;
  import[n] = 0;
  learn(n)
}

inline send_changes(n) {
  data[OTHER(n)] = data[OTHER(n)] + data[n] - sent[n];
  sent[n] = data[n]
}

inline write(n) {
  data[n]++;
  replicated[n] = data[n];
  acknowledged++
}

#define SHARD(n) \
  :: d_step { IS_BEHIND(n) -> learn(n) } \
  :: d_step { promotions < PROMOTIONS -> promote(n) } \
  :: d_step { replicated[n] != data[n] -> replicated[n] = data[n] } \
  :: d_step { SERVES(n) -> assert(data[n] == acknowledged) } \
  :: d_step { SERVES(n) && acknowledged < WRITES -> write(n) } \
  :: d_step { IS_LEFTOVER(n) && data[n] -> data[n] = 0 } \
  :: d_step { SENDS(n) && phase[n] == OPENING && RECEIVES(OTHER(n)) && !import[OTHER(n)] && \
              seen_attempt[OTHER(n)] == seen_attempt[n] && IS_CLEAR(OTHER(n)) -> \
       import[OTHER(n)] = seen_attempt[n]; phase[n] = COPYING } \
  :: d_step { CONNECTED(n) && phase[n] == COPYING && sent[n] != data[n] -> send_changes(n) } \
  :: d_step { SENDS(n) && phase[n] == COPYING -> phase[n] = SEALED } \
  :: d_step { CONNECTED(n) && phase[n] == SEALED && !ended[OTHER(n)] -> \
       send_changes(n); ended[OTHER(n)] = true } \
  :: d_step { ended[n] && MAY_ANSWER(n) -> answered = answered | BIT(import[n]) } \
  :: d_step { phase[n] == SEALED && TARGET_READY(n) -> \
       phase[n] = HANDING_OFF; asked = asked | BIT(seen_attempt[n]) } \
  :: d_step { SENDS(n) && MAY_ABANDON(n) -> phase[n] = OVER }

active proctype cluster() {
  d_step { write(0) }
end:
  do
  SHARD(0) SHARD(1)
  :: d_step { !attempt && last_attempt < ATTEMPTS ->
       last_attempt++; attempt = last_attempt; source = owner }
  :: d_step { attempt && !handed_off && IS_ASKED -> handed_off = true; owner = OTHER(source) }
  /* The source may ask for this, and an operator may cancel, at any moment. */
  :: d_step { attempt -> end_attempt() }
  od
}
