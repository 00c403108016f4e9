// The hand-written part of a stand-in for PTO's header, on top of recorder.h.
// recorder.py appends a declaration for each instruction and enumerator.
#pragma once
#include "kernel_operator.h"

#define AICORE

namespace pto {
enum class TileType { Vec = 1, Mat, Left, Right, Acc };

template <TileType loc, class T, int Rows, int Cols, auto, int ValidRow, int ValidCol, auto...>
struct Tile {
    int64_t address = -1, rows = ValidRow, cols = ValidCol;
    Tile() = default;
    explicit Tile(int64_t extent) { (ValidRow < 0 ? rows : cols) = extent; }
    Tile(int64_t rows, int64_t cols) : rows(rows), cols(cols) {}
    void assign(int64_t byte) { address = (int64_t(loc) << 40) + byte; }
    int64_t GetValidRow() const { return rows; }
    int64_t GetValidCol() const { return cols; }
    void SetKAligned(bool) {}
    T GetValue(int64_t i) const { return record::load<T>(address + i * int64_t(sizeof(T))); }
    void SetValue(int64_t i, T x) const { record::call("store", address + i * sizeof(T), x); }
    void flatten(record::Words& words) const
    {
        words.insert(words.end(), {address, record::type_id<T>, Rows, Cols, rows, cols});
    }
};
template <class T> void TASSIGN(T& tile, int64_t byte) { tile.assign(byte); }
template <class T, class U> void TRESHAPE(T& alias, U& tile) { alias.address = tile.address; }

// Five numbers, with one argument for each that the type leaves open.
template <int64_t... Known> struct Shape {
    record::Words numbers{Known...};
    Shape(std::initializer_list<int64_t> open = {})
    {
        auto next = open.begin();
        for (int64_t& number : numbers) number = number == -1 ? *next++ : number;
        if (next != open.end()) std::abort();
    }
};
template <int64_t... Known> using Stride = Shape<Known...>;

template <class T, class Extents, class Steps, auto...> struct GlobalTensor {
    record::Parameters held;
    GlobalTensor(T* pointer, Extents extents = Extents(), Steps steps = Steps()) : held(pointer)
    {
        for (const auto& part : {extents.numbers, steps.numbers})
            held.held.insert(held.held.end(), part.begin(), part.end());
    }
    void flatten(record::Words& words) const { held.flatten(words); }
};

using MrgSortExecutedNumList = record::Parameters;
}  // namespace pto

inline int64_t get_block_idx() { return record::core.index; }
inline int64_t get_block_num() { return record::core.count; }
inline int64_t get_subblockid() { return record::core.sub; }

#define PTO_SYNCALL_AIV_KERNEL_META(name)
inline void set_ffts_base_addr(uint64_t) {}
inline record::Parameters getFFTSMsg(int64_t mode, int64_t id) { return {mode, id}; }
