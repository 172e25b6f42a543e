#pragma once

#include "common/catalog/table/row.hpp"

namespace picket::catalog::table {

inline constexpr Categories kJson = Category::Json;
inline constexpr Categories kCuckoo = Category::Cuckoo;
inline constexpr Categories kCountMin = Category::CountMin;
inline constexpr Categories kTopK = Category::TopK;
inline constexpr Categories kTDigest = Category::TDigest;

/// The commands of JSON and the sketches, which Redis has in modules.
inline constexpr Row kModuleRows[] = {
    // JSON
    {"json.arrappend", -4, kGrows, kJson, {key(1, kInserts)}},
    {"json.arrindex", -4, ReadOnly, kJson, {key(1, kReads)}},
    {"json.arrinsert", -5, kGrows, kJson, {key(1, kInserts)}},
    {"json.arrlen", -2, ReadOnly, kJson, {key(1, kReads)}},
    {"json.arrpop", -2, Write, kJson, {key(1, kTakes)}},
    {"json.arrtrim", 5, Write, kJson, {key(1, kDeletes)}},
    {"json.clear", -2, Write, kJson, {key(1, kDeletes)}},
    {"json.debug", -2, {}, {}, {}, Local},
    {"json.debug|help", 2, kAnyState, kJson, {}, Local},
    {"json.debug|memory", -3, ReadOnly, kJson, {key(2, kReads)}},
    {"json.del", -2, Write, kJson, {key(1, kDeletes)}},
    {"json.forget", -2, Write, kJson, {key(1, kDeletes)}},
    {"json.get", -2, ReadOnly, kJson, {key(1, kReads)}},
    {"json.merge", 4, kGrows, kJson, {key(1, kUpdates)}},
    {"json.mget", -3, ReadOnly, kJson, {keys(1, -2, kReads)}, Split},
    {"json.mset", -4, kGrows, kJson, {keys(1, -1, kUpdates, 3)}, Split},
    {"json.numincrby", 4, Write, kJson, {key(1, kEdits)}},
    {"json.nummultby", 4, Write, kJson, {key(1, kEdits)}},
    {"json.numpowby", 4, Write, kJson, {key(1, kEdits)}},
    {"json.objkeys", -2, ReadOnly, kJson, {key(1, kReads)}},
    {"json.objlen", -2, ReadOnly, kJson, {key(1, kReads)}},
    {"json.resp", -2, ReadOnly, kJson, {key(1, kReads)}},
    {"json.set", -4, kGrows, kJson, {key(1, kUpdates)}},
    {"json.strappend", -3, kGrows, kJson, {key(1, kInserts)}},
    {"json.strlen", -2, ReadOnly, kJson, {key(1, kReads)}},
    {"json.toggle", 3, Write, kJson, {key(1, kEdits)}},
    {"json.type", -2, ReadOnly, kJson, {key(1, kReads)}},

    // Cuckoo filters
    {"cf.add", 3, kGrows, kCuckoo, {key(1, kInserts)}},
    {"cf.addnx", 3, kGrows, kCuckoo, {key(1, kInserts)}},
    {"cf.compact", 2, Write, kCuckoo, {key(1, kUpdates)}},
    {"cf.count", 3, ReadOnly | Fast, kCuckoo, {key(1, kReads)}},
    {"cf.del", 3, Write | Fast, kCuckoo, {key(1, kDeletes)}},
    {"cf.exists", 3, ReadOnly | Fast, kCuckoo, {key(1, kReads)}},
    {"cf.info", 2, ReadOnly | Fast, kCuckoo, {key(1, kReads)}},
    {"cf.insert", -4, kGrows, kCuckoo, {key(1, kInserts)}},
    {"cf.insertnx", -4, kGrows, kCuckoo, {key(1, kInserts)}},
    {"cf.loadchunk", 4, kGrows, kCuckoo, {key(1, kUpdates)}},
    {"cf.mexists", -3, ReadOnly, kCuckoo, {key(1, kReads)}},
    {"cf.reserve", -3, kGrows | Fast, kCuckoo, {key(1, kInserts)}},
    {"cf.scandump", 3, ReadOnly, kCuckoo, {key(1, kReads)}},

    // Count-min sketches
    {"cms.incrby", -4, kGrows, kCountMin, {key(1, kEdits)}},
    {"cms.info", 2, ReadOnly | Fast, kCountMin, {key(1, kReads)}},
    {"cms.initbydim", 4, kGrows | Fast, kCountMin, {key(1, kInserts)}},
    {"cms.initbyprob", 4, kGrows | Fast, kCountMin, {key(1, kInserts)}},
    {"cms.merge", -4, kGrows, kCountMin, {key(1, kUpdates), counted(2, kReads)}},
    {"cms.query", -3, ReadOnly, kCountMin, {key(1, kReads)}},

    // Top-K lists
    {"topk.add", -3, kGrows, kTopK, {key(1, kEdits)}},
    {"topk.count", -3, ReadOnly, kTopK, {key(1, kReads)}},
    {"topk.incrby", -4, kGrows, kTopK, {key(1, kEdits)}},
    {"topk.info", 2, ReadOnly | Fast, kTopK, {key(1, kReads)}},
    {"topk.list", -2, ReadOnly, kTopK, {key(1, kReads)}},
    {"topk.query", -3, ReadOnly, kTopK, {key(1, kReads)}},
    {"topk.reserve", -3, kGrows | Fast, kTopK, {key(1, kInserts)}},

    // t-digests
    {"tdigest.add", -3, kGrows, kTDigest, {key(1, kInserts)}},
    {"tdigest.byrank", -3, ReadOnly | Fast, kTDigest, {key(1, kReads)}},
    {"tdigest.byrevrank", -3, ReadOnly | Fast, kTDigest, {key(1, kReads)}},
    {"tdigest.cdf", -3, ReadOnly | Fast, kTDigest, {key(1, kReads)}},
    {"tdigest.create", -2, kGrows | Fast, kTDigest, {key(1, kInserts)}},
    {"tdigest.info", 2, ReadOnly | Fast, kTDigest, {key(1, kReads)}},
    {"tdigest.max", 2, ReadOnly | Fast, kTDigest, {key(1, kReads)}},
    {"tdigest.merge", -4, kGrows, kTDigest, {key(1, kUpdates), counted(2, kReads)}},
    {"tdigest.min", 2, ReadOnly | Fast, kTDigest, {key(1, kReads)}},
    {"tdigest.quantile", -3, ReadOnly | Fast, kTDigest, {key(1, kReads)}},
    {"tdigest.rank", -3, ReadOnly | Fast, kTDigest, {key(1, kReads)}},
    {"tdigest.reset", 2, Write | Fast, kTDigest, {key(1, kDeletes)}},
    {"tdigest.revrank", -3, ReadOnly | Fast, kTDigest, {key(1, kReads)}},
    {"tdigest.trimmed_mean", 4, ReadOnly, kTDigest, {key(1, kReads)}},
};

}  // namespace picket::catalog::table
