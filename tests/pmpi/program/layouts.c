#include "program.h"

static MPI_Datatype two_halves(MPI_Aint first, MPI_Aint second) {
    MPI_Datatype made;
    MPI_Type_create_struct(2, (int[]){2, 2}, (MPI_Aint[]){first, second},
                           (MPI_Datatype[]){MPI_INT, MPI_INT}, &made);
    return made;
}

/* Several are exactly as wide as their data and yet out of order. */
static void make_layouts(layout *all) {
    MPI_Datatype types[LAYOUTS] = {MPI_INT, MPI_2INT};
    MPI_Type_contiguous(UNIT_INTS, MPI_INT, &types[2]);
    MPI_Type_vector(UNIT_INTS, 1, 2, MPI_INT, &types[3]);
    MPI_Type_vector(2, 2, -2, MPI_INT, &types[4]);
    MPI_Type_create_indexed_block(UNIT_INTS, 1, (int[]){0, 2, 1, 3}, MPI_INT, &types[5]);
    types[6] = two_halves(-12, -4);
    types[7] = two_halves(8, 0);
    MPI_Type_create_resized(types[2], 0, 24, &types[8]);
    MPI_Type_create_resized(types[2], 0, -16, &types[9]);
    MPI_Type_contiguous(1, types[7], &types[10]);
    MPI_Type_create_subarray(2, (int[]){4, 2}, (int[]){2, 2}, (int[]){1, 0}, MPI_ORDER_C, MPI_INT,
                             &types[11]);
    for (int i = 0; i < LAYOUTS; i++) {
        MPI_Aint lb;
        if (i >= 2) MPI_Type_commit(&types[i]);
        all[i] = (layout){types[i], .per_unit = i < 2 ? UNIT_INTS >> i : 1};
        MPI_Type_get_extent(types[i], &lb, &all[i].extent);
    }
}

const layout *layout_at(unsigned index) {
    static layout all[LAYOUTS];
    if (all[0].per_unit == 0) make_layouts(all);
    return &all[index % LAYOUTS];
}
