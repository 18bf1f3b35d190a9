"""Peak memory of `icd prepare mimic-iii-full`, on invented files with MIMIC-III's layout and numbers of rows.

python -m benchmarks.prepare_memory
"""

import gzip
import tempfile
from pathlib import Path

from .measuring import icd

ROWS, ADMISSIONS, SUMMARIES = 2_083_180, 52_726, 59_652


def invent(folder: Path) -> None:
    with gzip.open(folder / "NOTEEVENTS.csv.gz", "wt", compresslevel=1) as file:
        file.write("ROW_ID,SUBJECT_ID,HADM_ID,CHARTDATE,CHARTTIME,STORETIME,CATEGORY,DESCRIPTION,CGID,ISERROR,TEXT\n")
        for row in range(ROWS):
            category, lines = ("Discharge summary", 400) if row < SUMMARIES else ("Nursing", 40)
            text = "An invented line of text.\n" * lines
            file.write(f'{row},{row % ADMISSIONS},{row % ADMISSIONS},,,,{category},Report,,,"{text}"\n')
    for name, count in (("DIAGNOSES_ICD.csv", 12), ("PROCEDURES_ICD.csv", 4)):
        rows = (
            f"0,{stay},{stay},{place + 1},{1000 + (stay + place) % 4000}\n"
            for stay in range(ADMISSIONS)
            for place in range(count)
        )
        (folder / name).write_text("ROW_ID,SUBJECT_ID,HADM_ID,SEQ_NUM,ICD9_CODE\n" + "".join(rows))
    for number, name in enumerate(("train", "dev", "test")):
        (folder / f"{name}_full_hadm_ids.csv").write_text("\n".join(map(str, range(number, ADMISSIONS, 3))))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        invent(Path(folder))
        done = icd("prepare", "mimic-iii-full", "--source", folder, "--output", Path(folder, "out"))
    print(f"{ROWS:,} rows: {done.seconds:.0f} s, peak {done.megabytes:.0f} MB")
