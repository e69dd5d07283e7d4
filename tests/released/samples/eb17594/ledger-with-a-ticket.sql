BEGIN TRANSACTION;
CREATE TABLE anchors (
            memory_id TEXT, claim TEXT, time REAL NOT NULL, sha TEXT, PRIMARY KEY (memory_id, claim));
INSERT INTO "anchors" VALUES('@ID_DB@',' ',1712707198.235,NULL);
CREATE TABLE identity (id TEXT NOT NULL);
INSERT INTO "identity" VALUES('F82BA2F88E8FD55B71FF6755622419B7');
CREATE TABLE journal (
            number INTEGER PRIMARY KEY AUTOINCREMENT, proposal_id TEXT NOT NULL, body TEXT NOT NULL,
            done INTEGER NOT NULL DEFAULT 0, reported INTEGER NOT NULL DEFAULT 0);
CREATE TABLE judgements (memory_id TEXT PRIMARY KEY, key TEXT NOT NULL, body TEXT NOT NULL);
CREATE TABLE proposals (
            id TEXT PRIMARY KEY, memory_id TEXT NOT NULL, state TEXT NOT NULL, body TEXT NOT NULL);
INSERT INTO "proposals" VALUES('f4a213','@ID_DB@','open','{"id":"f4a213","memory":{"id":"@ID_DB@","store":"markdown","source":"@ROOT@/CLAUDE.md","line":3,"text":"Queries are in `src/db.py`.","form":"item","repository":"@ROOT@","headings":["Shop"],"lead":[],"folders":[],"written_at":1712707198.235,"column":2,"ignored":false,"record":null,"known":[]},"findings":[{"memory_id":"@ID_DB@","kind":"path","status":"stale","claim":"src/db.py","line":3,"detail":"renamed to lib/db.py in df04819","commit":"df04819821b9dcef60d9b37efea9963b57f04f3e","edits":[{"start":16,"find":"src/db.py","replace":"lib/db.py"}],"paths":["src/db.py","lib/db.py"],"commits":["df04819821b9dcef60d9b37efea9963b57f04f3e"],"since":null,"weight":1,"due":0.0,"repository":null}],"replacement":"Queries are in `lib/db.py`.","judgement":null,"evidence":"df04819 2024-01-11 Move db","written_at":1704067200.0,"anchor":{"time":1704067200.0,"commit":"6b182208321a3cf3ebbb15828054d1d1e2c798b3"},"asked":{"time":1712707198.707,"commit":"d1faa7b090d05d376640c67615d6f8231b76166d"},"checks":{"host_suffixes":[],"nameserver":null,"placeholder_hosts":null,"not_yet_days":7,"not_yet_phrases":null},"state":"open","suspended":false,"decision":null}');
CREATE TABLE settled (memory_id TEXT, fingerprint TEXT, PRIMARY KEY (memory_id, fingerprint));
CREATE TABLE sightings (
            memory_id TEXT PRIMARY KEY, store TEXT NOT NULL, repository TEXT, source TEXT NOT NULL, gone_since REAL);
INSERT INTO "sightings" VALUES('@ID_DB@','markdown','@ROOT@','@ROOT@/CLAUDE.md',NULL);
CREATE TABLE taken_over (name TEXT PRIMARY KEY);
CREATE TABLE tickets (proposal_id TEXT PRIMARY KEY, body TEXT NOT NULL);
INSERT INTO "tickets" VALUES('f4a213','{"round":1,"task_id":"01K6T000000000000000000003","run_id":"01K6T000000000000000000004","start":null,"claim":null,"question":{"text":"This memory looks out of date. What should become of it?\n| CLAUDE.md:3 in shop\nThe notes headed \"Question 1\" show the memory, any change and the evidence. Lines that begin with a bar are quoted. A chosen option decides, whatever is typed with it. To reword the memory, choose nothing and type the whole new text; you will be shown the change before it is made.","options":["Apply replacement","Forget memory","Keep unchanged"],"recommendation":"Apply replacement","notes":["Question 1, note 1 of 2: what \"Apply replacement\" would change\n| - Queries are in `src/db.py`.\n| + Queries are in `lib/db.py`.","Question 1, note 2 of 2: the evidence\nThe checks found:\n| stale path src/db.py: renamed to lib/db.py in df04819\nFrom the repository:\n| df04819 2024-01-11 Move db"]},"escalation_id":"01K6T000000000000000000008","earlier":[],"words":null,"objection":null,"heard":null,"decided_at":null,"told":null,"closing":false,"closed":false}');
CREATE TABLE waiting (
            memory_id TEXT PRIMARY KEY, since REAL NOT NULL, last_tried REAL NOT NULL, model_down_since REAL);
CREATE INDEX proposals_by_memory ON proposals (memory_id);
DELETE FROM "sqlite_sequence";
COMMIT;
PRAGMA user_version = 2;
