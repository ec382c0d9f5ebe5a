"""The inputs that each fuzz target starts from, made by NumPy, SciPy and covey itself."""

import bz2
import gzip
import io
import lzma
import struct
import zipfile

import numpy as np
import scipy.io
import scipy.sparse

MATRIX = np.array([[1, 0, 3, 0], [0, 5, 0, 0], [2, 0, 0, 7]])


def saved(save, *arguments, **options):
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


def npy(array):
    """Without the header's padding, on which mutations would be wasted."""
    whole = saved(np.save, array)
    end = whole.index(b"\n", 10) + 1
    header = whole[10:end].rstrip() + b"\n"
    return whole[:8] + struct.pack("<H", len(header)) + header + whole[end:]


def array():
    for kind in ["?", "u1", "i1", ">i2", "<u2", "<i4", ">u4", "<i8", "<f2", ">f4", "<f4", "<f8"]:
        yield npy(MATRIX.astype(kind))
    yield npy(np.asfortranarray(MATRIX / 3))
    yield saved(np.lib.format.write_array, MATRIX, version=(2, 0))
    yield gzip.compress(npy(MATRIX)[:50], mtime=0) + gzip.compress(npy(MATRIX)[50:], mtime=0)
    for code, kind in [(8, "u1"), (9, "i1"), (11, ">i2"), (12, ">i4"), (13, ">f4"), (14, ">f8")]:
        yield struct.pack(">HBB3I", 0, code, 3, 3, 2, 2) + MATRIX.astype(kind).tobytes()


def npz():
    repeats = scipy.sparse.coo_matrix(([1.5, 2, 3, 4], ([2, 0, 2, 1], [1, 1, 1, 0])))
    matrices = [scipy.sparse.csr_matrix(MATRIX), scipy.sparse.csc_matrix(MATRIX / 3), repeats]
    archives = [saved(scipy.sparse.save_npz, matrix) for matrix in matrices]
    archives += [saved(scipy.sparse.save_npz, matrices[0], compressed=False)]
    archives += [saved(np.savez_compressed, MATRIX)]
    for archive in archives:
        yield archive
        with zipfile.ZipFile(io.BytesIO(archive)) as members:
            yield b"".join(
                b"@@%s\n%s" % (name.encode(), npy(np.load(members.open(name))))
                for name in members.namelist()
            )


def with_encodings(*texts):
    """Each text as UTF-8, and the first also in the other ways that it might be saved."""
    yield from (text.encode() for text in texts)
    yield texts[0].replace("\n", "\r\n").encode("utf-8-sig")
    yield texts[0].replace("\n", "\r").encode()
    yield texts[0].encode("utf-16")
    yield gzip.compress(texts[0].encode(), mtime=0)


def market():
    square = MATRIX @ MATRIX.T
    for matrix, field in [(MATRIX / 7, "real"), (square, "integer")]:
        yield saved(scipy.io.mmwrite, matrix, field=field)
        yield saved(scipy.io.mmwrite, scipy.sparse.coo_matrix(matrix), field=field)
    yield saved(scipy.io.mmwrite, scipy.sparse.coo_matrix(square), field="pattern")
    yield from with_encodings("3\n4\n5\n3 1 2\n1 2 1\n1 4 3\n1 2 5\n2 2 0\n", "g1\ta\ng2\tb\ng3\n")


def table():
    counting = "".join(f"{i},{i * 7 % 5},{i * 3 % 4}\n" for i in range(12))
    return with_encodings(
        "gene,a,b\ng1,1.5,2e3\ng2,0,-3\n",
        'Title\n\nsep=;\nid;"a;b";c;\nx;1.234,5;"1 000"\n"y ""\nz";0,5;7\n\x1a',
        'a b\n"r 1"  1 2\nr2 3 4\nr3 5 NA\n',
        "# note\nname\ta\tb\tTotal\nx\t1\t2\t3\ny\t3\t4\t7\nSum\t4\t6\t10\n",
        "Geneid\tChr\tStart\tEnd\tStrand\tLength\ts\ng\tc\t1\t9\t+\t9\t4\n",
        ",0,1,2\n0,5,1,4\n1,2,2,8\n",
        "id|2001|2002|2003|2004|2005\nx|1,234|2|1|4|3\n",
        "1,2,x\n3,4,y\n5,6,z\n",
        "0.12345678901234567,1e-320,12345678901234567890123,1.5e300\n",
        counting,
    )


def long_table():
    pairs = [(i, j) for i in range(4) for j in range(3) if (i + j) % 5]
    return with_encodings(
        "userId,itemId,a,at\n"
        + "".join(f"{i},{j},{i + j},{10**9 + i * 7 + j}\n" for i, j in pairs),
        "".join(f"{i} {j} {i * j % 4}\n" for i, j in pairs),
        ",a,b,c\n0,x,p,1\n1,y,p,2\n2,x,q,True\n3,7.0,q,4\n",
        "a,k,f,x,y,All\nr,7001,yes,1,9,10\ns,52,no,7,2,9\nt,930,no,0,5,5\nAll,,1,8,16,24\n",
        "a,x,y\nr,<0.1,$3\ns,2,4\nSum,2,7\nMean,1,3.5\n",
    )


def libsvm():
    return with_encodings("1 qid:3 1:0.5 20:1e3 # note\n\n0\n1,2 3:7 3:1\n 0:2\n", "-1 4:-2 5:x")


def stream():
    text = "name,a\nÉva,1\n".encode() * 40
    yield from with_encodings(text.decode())
    yield from (bz2.compress(text), lzma.compress(text, preset=0), b"PAR1\0", b"X\n\0\0\0\3")
    yield b"\x1f\x8b\x08\x1c" + bytes(6) + b"\2\0abname\0note\0" + gzip.compress(text)[10:]
    for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo("d/"), "")
            archive.writestr(zipfile.ZipInfo("d/a.csv"), text, method)
        yield file.getvalue()


def rows():
    yield from with_encodings(
        "% note\n@relation r\n@attribute a numeric\n@attribute 'b c' real\n"
        "@attribute class {x,'y z'}\n@data\n1,2,x\n3.5,0,'y z' % note\n{0 2, 2 \"y z\"}\n{1 4}\n",
        "@relation r\n@attribute id string\n@attribute a integer\n@attribute class{0,1}\n"
        "@data\n'a\\'b',1,0\nc\t2\t1\n{}\nd,3,?,{2}\n",
        "id,a,b,class\nr,1,2,yes\ns,3,5,no\nt,2,1,no\nTotal,6,8,\n",
        "0,1,y\n0.5,2,1\n1,1,2.5\n3,0,1\n",
    )
    yield from (npy(MATRIX / 2), npy(np.asfortranarray(MATRIX)), npy(MATRIX[0].astype("f4")))


def linear_text():
    return with_encodings(
        "1 2 0.5 'tag|a x:1.5 y z |b:2 u:-3e-1 :4 k:text\n"
        "-1 tag| 12 a_long_name_of_a_feature\n|a x\n",
        "1 qid:3 1:0.5 20:-1 # note\n\n0 3:0x1p2 123456789:12345678\n",
        "3 |a a b c d |c e |a f\n2 0.25 |b g:nan\n",
        "-1234.567e-2",
        "cat 2 |a x:- y:. t:20240116.25\n1 |a t:20240119.5 |b u:1700000001\n"
        "-1 |a t:20240111 |b u:1.7e9\n",
        "1 1:1700000003 2:1700000009 28:1\n1 1:1720000001 2:1720000004\n1 3000:1 5000000000:2\n",
    )


def linear_table():
    return with_encodings(
        'id,x,town,label\na,1.5,Oslo,1\nb,NA,"São\n""P"", B",0\nc,-2e3,oslo.,1\nd,4,Oslo,\n',
        "Title\nx;w;kind;class\n1,5;1;01;no way\n2;0,5;1.0;Sure\nx;w;kind;class\n3;2;p;SURE\n",
        '"x" "y"\n"1" TRUE 3\n"2" false 4\n',
        "1\t5\t2\n0\t3\t\n1\t1\t7\n",
        "name|x|y\na|1|2\nb|5|3\nc|2|9\nTotal|8|14\n",
    )


def rate_games():
    return with_encodings(
        "date,home,away,home_score,away_score,neutral\n2024-01-05,Ann,Bo,2,1,false\n"
        "2024-02-01T19:30:00.5+02:00,Bo,Cy,0,0,TRUE\n2024-03-01,Cy,Ann,NA,NA,0\n",
        'winner,loser,draw,date\nAnn+Bo,Cy,no,01/02/2024\nÉva,"ann.",1,02/13/2024 7:30 PM\n',
        "when;white;black;result\nMon, 5 Feb 2024;a;b;1-0\nMar 3, 2024;b;a;1/2-1/2\n"
        "20240401;a;b;*\n",
        "player1,player2,winner,timestamp\na,b,a,1700000000\nb,c,draw,1700000001\n",
        "game,player,team,place,weight,date\n1,a,x,1,1,5\n1,b,X,1,0.5,\n1,c,,2,,5\n"
        "2,a,,2,,6\n2,c,,1,,\n",
        "year,month,day,winner,loser\n2024,1,5,a,b\n,,,b,a\n",
        "season,round,p1,p2,winner\n1,1,1,0,1\n2,1,win,b,win\n",
        "match,team,score,home\ng,a,3,yes\ng,b,1,no\n",
        "Title\nrace\tdriver\tresult\n1\ta\twin\n1\tb\tloss\nrace\tdriver\tresult\n",
        "date,team1,team2,score1,score2\n05/01/24,a,b,1,2\n2024年1月5日,b,a,3,2\n",
        "date,winner,loser,score,status\n20240105.0,1.0,1e+05,W/O,\n5012024,'=a,NA,3-0 awd,Sched\n"
        "20240105193000,2,1,6-4 1-0 RET,Retired\n",
        "Season,Visitor,Home,Result\n2019/20,a,b,X\n2020-2021,b,a,2\n2021,a,Bye,(4) ½-½ (3)\n",
    )


def rate_pgn():
    return with_encodings(
        '[Event "e"]\n[Date "2024.??.??"]\n[White "A \\"x\\""] [Black "B"]\n[Result "1-0"]\n\n'
        '1. e4 {a\n[%clk 0:01]} e5 ; {\n1-0\n\n%\n[UTCDate "2023.01.02"]\n[White "B"]\n'
        '[Black "C"]\n[Termination "Normal"]\n[WhiteTeam "t"][BlackTeam "u"]\n1/2-1/2\n',
        '[White "a"]\n[Black "b"]\n[Result "0-1"]\n[White "?"]\n[Black "a"]\n*\n',
    )


def rate_priors():
    return with_encodings(
        'player,mean,sigma\nAnn,1.5,2\n\'=Bo,-3,0\n"Cy, Jr",0,1e-3\n"\rDi",1,1\n',
        "player,mean,sigma,games,last_time,rating,settings\nAnn,1,2,3,02/01/2024,0,mean=0 sigma=1 "
        "beta=1 gamma=0.01 draw_probability=0.2 home_mean=0.3 home_sigma=0.1 "
        "rookie_gap=1 reversion=0 fade=0.001 fade_time=365 recent_home_change=0 "
        "recent_draw_probability=0.1 recent_games=9 times=dates\n"
        "Bo,0,1,9,02/13/2024,0,\n",
        "Ratings\nsd;name;rating;games\n1,5;Bo;1.234,5;7\n2;Éva;0;1\n",
    )
