BEGIN TRANSACTION;
CREATE TABLE delivery (session, key, time, PRIMARY KEY (session, key)) WITHOUT ROWID;
INSERT INTO "delivery" VALUES('session','AfterCall toolu_2e268d2eb01749ca9bdb58195e7f0785',1.79823631431648588187e+09);
INSERT INTO "delivery" VALUES('session','BeforeCall toolu_2b3d497067be412fae15ae88e1aa3781',1.79823631421220111849e+09);
CREATE TABLE log (id INTEGER PRIMARY KEY, time, session, agent, role, kind, guard, message, subject, call);
INSERT INTO "log" VALUES(1,1.79823631421220111849e+09,'session','','','block','protect','GUARDRAIL: this would change a protected file:
   - .env would be deleted (pattern .env)
   Reading it is fine. Do not try another tool: leave it as it is, carry on with the rest, and tell the user what change it needs.
   [handrail: protect]','rm .env','toolu_2b3d497067be412fae15ae88e1aa3781');
CREATE TABLE meta (key PRIMARY KEY, value) WITHOUT ROWID;
INSERT INTO "meta" VALUES('last_event',1.79823631431648588187e+09);
CREATE TABLE state (session, agent, key, value, time, PRIMARY KEY (session, agent, key)) WITHOUT ROWID;
INSERT INTO "state" VALUES('session','','false_done.todos','{"list": [["todo-1341208552", "Ship it", "pending"]]}',1.79823631431648588187e+09);
INSERT INTO "state" VALUES('session','','retry_loop','{"streaks": {}, "running": {"toolu_2b3d497067be412fae15ae88e1aa3781": {"steps": [2277049080], "changes": true, "masked": false, "truncated": true, "doubtful": false, "local": false}}}',1.79823631421220111849e+09);
COMMIT;
PRAGMA user_version = 1;
