// The hand-written part of a stand-in for the vendor's headers that only records calls.
// recorder.py appends a declaration for each instruction.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <type_traits>
#include <vector>

#define __global__
#define __vector__
#define __cube__
#define __aicore__
#define __mix__(cubes, vectors)
#define __schedmode__(mode)
#define ASCEND_IS_AIC (record::core.is_cube)
#define ASCEND_IS_AIV (!record::core.is_cube)
#define ASC_IS_AIC ASCEND_IS_AIC
#define ASC_IS_AIV ASCEND_IS_AIV
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define GM_ADDR uint8_t*

struct half {
    uint16_t bits;
    half() = default;
    half(float x)
    {
        const float size = std::fabs(x);
        const int exponent = size < 0x1p-14f ? -14 : std::ilogb(std::fmin(size, 65536.0f));
        const float units = std::nearbyint(std::ldexp(std::fmin(size, 65536.0f), 10 - exponent));
        bits = x != x ? 0x7E00 : std::signbit(x) << 15 | int(units + (exponent + 14) * 1024);
    }
    operator float() const
    {
        const int exponent = bits >> 10 & 31, fraction = bits & 1023;
        const float size = exponent == 31 ? (fraction ? NAN : INFINITY)
            : std::ldexp(fraction + (exponent ? 1024 : 0), (exponent ? exponent : 1) - 25);
        return bits >> 15 ? -size : size;
    }
};
struct bfloat16_t { uint16_t bits; };
struct int4b_t { uint8_t bits; };

namespace record {
using Words = std::vector<int64_t>;

// What one core has handed out. An address is its memory's number << 40, plus the byte.
struct Core {
    int64_t index, count, is_cube, sub, subs;
    std::deque<uint64_t> loads;
    std::map<int64_t, int64_t> tops, ids;
};
inline Core core;

template <class T> constexpr int64_t type_id = 0;
template <class T> constexpr int64_t bits_of = std::is_same_v<T, int4b_t> ? 4 : 8 * sizeof(T);

template <class T> void flatten(Words& words, const T& x)
{
    if constexpr (std::is_array_v<T>) {
        for (auto element : x) flatten(words, element);
    } else if constexpr (std::is_pointer_v<T>) {
        words.push_back(int64_t(x));
    } else if constexpr (std::is_same_v<T, float>) {
        uint32_t bits;
        std::memcpy(&bits, &x, 4);
        words.push_back(x != x ? -1 : int64_t(bits));
    } else if constexpr (std::is_same_v<T, half>) {
        flatten(words, float(x));
    } else if constexpr (std::is_same_v<T, bfloat16_t>) {
        const uint32_t bits = uint32_t(x.bits) << 16;
        float wide;
        std::memcpy(&wide, &bits, 4);
        flatten(words, wide);
    } else if constexpr (std::is_class_v<T>) {
        x.flatten(words);
    } else {
        words.push_back(int64_t(x));
    }
}

struct Parameters {
    Words held;
    template <class... A> Parameters(const A&... a) { (record::flatten(held, a), ...); }
    void flatten(Words& words) const { words.insert(words.end(), held.begin(), held.end()); }
};

template <class... A> void call(const char* name, const A&... a)
{
    std::printf("%s", name);
    for (int64_t word : Parameters(a...).held) std::printf(" %lld", (long long)word);
    std::printf("\n");
}

// A load gives what the simulator's did.
template <class T> T load(int64_t address)
{
    T value;
    std::memcpy((void*)&value, &core.loads.at(0), sizeof(T));
    core.loads.pop_front();
    call("load", address, value);
    return value;
}
template <class T> T load(T* pointer) { return load<T>(int64_t(pointer)); }
template <class T> void store(T* pointer, std::common_type_t<T> x) { call("store", pointer, x); }
}  // namespace record

enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };
inline uint64_t asc_get_phy_buf_addr(uint64_t offset) { return offset; }
inline int64_t asc_get_block_idx() { return record::core.index; }
inline int64_t asc_get_block_num() { return record::core.count; }
inline int64_t asc_get_sub_block_id() { return record::core.sub; }
inline void trap() { std::abort(); }

namespace AscendC {
enum class TPosition { VECIN = 1, VECOUT = 1, VECCALC = 1, A1, A2, B2, CO1 };

template <class T> struct LocalTensor {
    int64_t address;
    LocalTensor operator[](int64_t i) const { return {address + i * record::bits_of<T> / 8}; }
    template <class U> LocalTensor<U> ReinterpretCast() const { return {address}; }
    void SetGlobalBuffer(T* pointer) { address = int64_t(pointer); }
    uint64_t GetPhyAddr() const { return address; }
    T GetValue(int64_t i) const { return record::load<T>((*this)[i].address); }
    void SetValue(int64_t i, T value) const { record::call("store", (*this)[i], value); }
    void flatten(record::Words& words) const { words.push_back(address); }
};
template <class T> using GlobalTensor = LocalTensor<T>;

template <TPosition> struct TBuf {
    int64_t address;
    template <class T> LocalTensor<T> GetWithOffset(int64_t, int64_t at) { return {address + at}; }
};

template <TPosition, int> struct TQue {
    int64_t address, slots, bytes, cursor = 0, queued;
    template <class T> LocalTensor<T> noted(const char* name, int64_t at)
    {
        record::call(name, at);
        return {at};
    }
    template <class T> auto AllocTensor()
    {
        return noted<T>("alloc_tensor", address + cursor++ % slots * bytes);
    }
    template <class T> void EnQue(LocalTensor<T> t) { noted<T>("en_que", queued = t.address); }
    template <class T> auto DeQue() { return noted<T>("de_que", queued); }
    template <class T> void FreeTensor(LocalTensor<T> t) { noted<T>("free_tensor", t.address); }
};

struct TPipe {
    TPipe() {}
    static int64_t take(TPosition position, int64_t bytes)
    {
        return (int64_t(position) << 40) + (record::core.tops[int64_t(position)] += bytes) - bytes;
    }
    template <TPosition p> void InitBuffer(TBuf<p>& b, int64_t bytes) { b.address = take(p, bytes); }
    template <TPosition p, int d> void InitBuffer(TQue<p, d>& q, int64_t slots, int64_t bytes)
    {
        q.slots = slots, q.bytes = (bytes + 31) / 32 * 32, q.address = take(p, slots * q.bytes);
    }
    template <auto event> int64_t AllocEventID() { return record::core.ids[event]++; }
};

inline int64_t GetBlockIdx() { return record::core.index * record::core.subs + record::core.sub; }
inline int64_t GetSubBlockIdx() { return record::core.sub; }
inline int64_t GetTaskRatio() { return record::core.subs; }
inline int64_t GetBlockNum() { return record::core.count; }
inline void Trap() { std::abort(); }
}  // namespace AscendC
