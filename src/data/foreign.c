#include "data/foreign.h"

#include "data/options.h"
#include "data/stream.h"

#include <string.h>

#define AT(offset, magic) offset, magic, sizeof(magic) - 1

static const char with_pandas[] = "read it with pandas or polars, and save it as CSV",
                  with_r[] = "load it in R, and save the table with write.csv",
                  unpack_it[] = "unpack it, and give the file inside";

static const struct known_format {
    size_t offset;
    const char *magic;
    size_t length;
    const char *name, *remedy;
} formats[] = {
    {AT(0, "PAR1"), "a Parquet file", with_pandas},
    {AT(0, "ARROW1"), "a Feather (Arrow) file", with_pandas},
    {AT(0, "FEA1"), "a Feather file", with_pandas},
    {AT(0, "ORC"), "an ORC file", with_pandas},
    {AT(0, "Obj\1"), "an Avro file", with_pandas},
    {AT(0, "<stata_dta>"), "a Stata file", with_pandas},
    {AT(0, "$FL"), "an SPSS file", with_pandas},
    {AT(12, "\xc2\xea\x81\x60"), "a SAS file", with_pandas},
    {AT(0, "\xd0\xcf\x11\xe0"), "an Excel (xls) or other Office file", "save the sheet as CSV"},
    {AT(0, "X\n\0\0\0"), "an R (rds) file", with_r},
    {AT(0, "RDX"), "an R (RData) file", with_r},
    {AT(0, "MATLAB "), "a MATLAB (mat) file", "save the matrix with writematrix, or as npy"},
    {AT(0, "\x89HDF"), "an HDF5 file, such as h5, h5ad or loom",
     "save the data as CSV, or a matrix for NMF as npz, npy or Matrix Market"},
    {AT(0, "CDF"), "a NetCDF file", "save the variable as CSV or npy"},
    {AT(0, "SQLite format"), "an SQLite database", "export the table as CSV"},
    {AT(0, "\x80\2"), "a Python pickle", with_pandas},
    {AT(0, "\x80\3"), "a Python pickle", with_pandas},
    {AT(0, "\x80\4"), "a Python pickle", with_pandas},
    {AT(0, "\x80\5"), "a Python pickle", with_pandas},
    {AT(0, "\x93NUMPY"), "a NumPy (npy) array, where text is needed", "save it as CSV"},
    {AT(0, "\x89"
           "COVEY"),
     "one of covey's stored models, where data is needed", "check the order of the arguments"},
    {AT(257, "ustar"), "a tar archive", unpack_it},
    {AT(0, "7z\xbc\xaf"), "a 7z archive", unpack_it},
    {AT(0, "Rar!"), "a RAR archive", unpack_it},
    {AT(0, "PK\3\4"), "a zip or xlsx file that was compressed again", unpack_it},
    {AT(0, "\x1f\x8b"), "a gzip file that was compressed again", unpack_it},
};

covey_status expect_text(const char *bytes, size_t count) {
    /* Some magics could start a text too: PAR1 is a gene. Every binary file here has a NUL. */
    if (!memchr(bytes, 0, count)) return COVEY_OK;
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        const struct known_format *format = &formats[i];
        if (format->offset + format->length <= count &&
            !memcmp(bytes + format->offset, format->magic, format->length))
            return BAD_DATA("%s; %s", format->name, format->remedy);
    }
    return BAD_DATA(
        "not text, and not a binary format that covey reads; for UTF-16 without its mark, give %s",
        SETTING_OF(covey_table_options, encoding, "utf-16le"));
}
