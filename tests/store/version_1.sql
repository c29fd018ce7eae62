BEGIN TRANSACTION;
CREATE TABLE agent_channels_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT agent_channels_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "agent_channels_version" VALUES('1');
CREATE TABLE aliases (
	name TEXT NOT NULL,
	conversation TEXT NOT NULL,
	PRIMARY KEY (name)
)
 WITHOUT ROWID

;
INSERT INTO "aliases" VALUES('whatsapp/100000000000001//15550100001','c09441d2902d72d8a52d4');
INSERT INTO "aliases" VALUES('whatsapp/100000000000001//ZZ.15550100001','c09441d2902d72d8a52d4');
INSERT INTO "aliases" VALUES('telegram/7000000001//15550100001','c778a0a9f8fe6e43788ca');
INSERT INTO "aliases" VALUES('telegram/7000000001//15550100002','cc8e618768af60c0d7fbd');
INSERT INTO "aliases" VALUES('telegram/7000000001//3','cf3a141b3b149d2cfc612');
CREATE TABLE conversations (
	id TEXT NOT NULL,
	person TEXT NOT NULL,
	actor TEXT,
	chat TEXT,
	thread TEXT,
	language TEXT,
	created_at DOUBLE NOT NULL,
	heard_at DOUBLE DEFAULT 0 NOT NULL,
	paused_until DOUBLE DEFAULT 0 NOT NULL,
	template_at DOUBLE DEFAULT 0 NOT NULL,
	hour_from DOUBLE DEFAULT 0 NOT NULL,
	hour_turns INTEGER DEFAULT 0 NOT NULL,
	history_from BIGINT DEFAULT 0 NOT NULL,
	history_to BIGINT DEFAULT 0 NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "conversations" VALUES('c778a0a9f8fe6e43788ca','telegram:15550100001','telegram:15550100001','{"channel":"telegram","account":"7000000001","id":"15550100001","phone":null,"topic":null,"group":false}',NULL,'en',1.79889095966187906264e+09,1798890959.0,0.0,0.0,1.79889096066941571233e+09,1,0,445);
INSERT INTO "conversations" VALUES('cf3a141b3b149d2cfc612','telegram:3','telegram:3','{"channel":"telegram","account":"7000000001","id":"3","phone":null,"topic":null,"group":false}',NULL,'en',1.79889096067637896531e+09,1798890960.0,0.0,0.0,1.79889096167792415618e+09,1,0,123);
INSERT INTO "conversations" VALUES('tb7141de1a6b22cb46514d59954bc3d6f','ana','ana',NULL,'t','en',1.79889096168223857879e+09,0.0,0.0,0.0,1.79889096168526697156e+09,1,0,113);
INSERT INTO "conversations" VALUES('cc8e618768af60c0d7fbd','telegram:15550100002',NULL,'{"channel":"telegram","account":"7000000001","id":"15550100002","phone":null,"topic":null,"group":false}',NULL,NULL,1.79889096168658065792e+09,0.0,0.0,0.0,0.0,0,0,130);
INSERT INTO "conversations" VALUES('c09441d2902d72d8a52d4','whatsapp:ZZ.15550100001',NULL,'{"channel":"whatsapp","account":"100000000000001","id":"ZZ.15550100001","phone":"15550100001","topic":null,"group":false}',NULL,NULL,1.79889096189113163945e+09,1798890961.0,0.0,0.0,0.0,0,0,0);
CREATE TABLE dead_letters (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	conversation TEXT NOT NULL,
	speaker TEXT,
	part BIGINT,
	work TEXT,
	reason TEXT NOT NULL,
	at DOUBLE NOT NULL
);
INSERT INTO "dead_letters" VALUES(1,'cf3a141b3b149d2cfc612',NULL,2,NULL,'"Telegram answered 400: Bad Request: MESSAGE_INVALID"',1.798890961679705143e+09);
CREATE TABLE files (
	id BIGINT NOT NULL,
	data BLOB NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "files" VALUES(4,X'89504E470D0A1A0A0000000D4948445200000001000000010802000000907753DE0000000C49444154789C63F8CFC0000003010100C9FE92EF0000000049454E44AE426082');
CREATE TABLE frames (
	run TEXT NOT NULL,
	number INTEGER NOT NULL,
	body TEXT NOT NULL,
	data BLOB,
	PRIMARY KEY (run, number)
);
INSERT INTO "frames" VALUES('r146515dee30fed1b65767389',1,'Said {"text":"You said hi"}',NULL);
INSERT INTO "frames" VALUES('r146515dee30fed1b65767389',2,'Finished {"status":"done","error":""}',NULL);
CREATE TABLE history (
	conversation TEXT NOT NULL,
	position BIGINT NOT NULL,
	speaker TEXT,
	body TEXT NOT NULL,
	at DOUBLE NOT NULL,
	PRIMARY KEY (conversation, position)
);
INSERT INTO "history" VALUES('c778a0a9f8fe6e43788ca',445,NULL,'[{"role":"user","text":"refund","id":"1001"},{"role":"assistant","text":"| Order |\n| --- |\n| A-1 |","component":{"name":"DataTable","version":1,"props":{"columns":[{"key":"order","label":"Order","align":"left"}],"rows":[{"order":"A-1"}]},"fallback_text":"| Order |\n| --- |\n| A-1 |"}},{"role":"assistant","calls":[{"id":"call_a5b32547f9e0621c8ec3bdf521df2286","name":"refund","arguments":{"order":"A-1"}}]},{"role":"tool","text":"The person is being asked to approve this. It has not run.","id":"call_a5b32547f9e0621c8ec3bdf521df2286"},{"role":"assistant","text":"Refund A-1?","prompt":{"actor":"telegram:15550100001","proposals":["ktx3juey"],"after":1798890959.0}}]',1.79889096067094182967e+09);
INSERT INTO "history" VALUES('cf3a141b3b149d2cfc612',123,NULL,'[{"role":"user","text":"refused","id":"1004"},{"role":"assistant","text":"You said refused"}]',1.79889096167799258235e+09);
INSERT INTO "history" VALUES('tb7141de1a6b22cb46514d59954bc3d6f',113,NULL,'[{"role":"user","text":"hi"},{"role":"assistant","text":"You said hi"}]',1.79889096168532299996e+09);
INSERT INTO "history" VALUES('cc8e618768af60c0d7fbd',130,NULL,'[{"role":"assistant","note":"[Sent the file dot.png.]"},{"role":"assistant","text":"Unsent"}]',1.79889096168664574626e+09);
CREATE TABLE inbox (
	id INTEGER NOT NULL,
	conversation TEXT NOT NULL,
	author TEXT NOT NULL,
	body TEXT NOT NULL,
	stopped BOOLEAN DEFAULT FALSE NOT NULL,
	trace TEXT,
	at DOUBLE NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "inbox" VALUES(1,'c09441d2902d72d8a52d4','ZZ.15550100001','Message {"key":"wamid.1001","id":"wamid.1001","chat":{"channel":"whatsapp","account":"100000000000001","id":"ZZ.15550100001","phone":"15550100001","topic":null,"group":false},"sender":{"id":"ZZ.15550100001","name":"Ana","username":null,"language":null,"phone":"15550100001"},"sent_at":"2027-01-02T11:56:01Z","text":"waiting","attachments":[],"details":[],"quote":null,"tap":null,"album":null,"overheard":false,"forwarded":false,"edited":false}',0,NULL,1.79889096189140057567e+09);
CREATE TABLE jobs (
	conversation TEXT NOT NULL,
	lane TEXT NOT NULL,
	due_at DOUBLE NOT NULL,
	next_at DOUBLE,
	latest_at DOUBLE,
	lease BIGINT,
	crashes INTEGER DEFAULT 0 NOT NULL,
	PRIMARY KEY (conversation, lane)
)
 WITHOUT ROWID

;
INSERT INTO "jobs" VALUES('c09441d2902d72d8a52d4','turn',1.79889096289141607286e+09,NULL,1.79889097189141607289e+09,NULL,0);
INSERT INTO "jobs" VALUES('cc8e618768af60c0d7fbd','send',1.79889099175299024585e+09,NULL,NULL,NULL,0);
CREATE TABLE journal (
	conversation TEXT NOT NULL,
	step TEXT NOT NULL,
	body BLOB NOT NULL,
	PRIMARY KEY (conversation, step)
);
CREATE TABLE outbox (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	conversation TEXT NOT NULL,
	place BIGINT,
	kind TEXT NOT NULL,
	state TEXT NOT NULL,
	speaker TEXT,
	body TEXT NOT NULL,
	file TEXT,
	attempts INTEGER DEFAULT 0 NOT NULL,
	unconfirmed INTEGER DEFAULT 0 NOT NULL,
	platform_id TEXT,
	trace TEXT,
	at DOUBLE NOT NULL
);
INSERT INTO "outbox" VALUES(1,'c778a0a9f8fe6e43788ca',NULL,'reply','sent',NULL,'{"payload":{"method":"sendMessage","text":"Order\n-----\nA-1\n\nRefund A-1?","entities":[{"type":"pre","offset":0,"length":15}],"link_preview_options":{"is_disabled":true},"reply_markup":{"inline_keyboard":[[{"text":"Approve","callback_data":"ac:yes:ktx3juey"},{"text":"Reject","callback_data":"ac:no:ktx3juey"}]]}},"text":"Order\n-----\nA-1\n\nRefund A-1?","file":null}',NULL,0,0,'1003',NULL,1.79889096067342472073e+09);
INSERT INTO "outbox" VALUES(2,'cf3a141b3b149d2cfc612',NULL,'reply','dead',NULL,'{"payload":{"method":"sendMessage","text":"You said refused","entities":[],"link_preview_options":{"is_disabled":true}},"text":"You said refused","file":null}',NULL,0,0,NULL,NULL,1798890961.67969);
INSERT INTO "outbox" VALUES(3,'cf3a141b3b149d2cfc612',2,'notice','sent',NULL,'{"payload":{"method":"sendMessage","text":"Part of this reply could not be sent.","entities":[],"link_preview_options":{"is_disabled":true}},"text":"Part of this reply could not be sent.","file":null}',NULL,0,0,'1006',NULL,1.79889096168030405043e+09);
INSERT INTO "outbox" VALUES(4,'cc8e618768af60c0d7fbd',NULL,'reply','pending',NULL,'{"payload":{"method":"sendPhoto","caption":"Unsent","caption_entities":[]},"text":"Unsent","file":null}','["dot.png","image/png"]',1,0,NULL,NULL,1.79889096168676781658e+09);
CREATE TABLE paces (
	"key" TEXT NOT NULL,
	at DOUBLE NOT NULL,
	PRIMARY KEY ("key")
);
CREATE TABLE proposals (
	id TEXT NOT NULL,
	conversation TEXT NOT NULL,
	actor TEXT NOT NULL,
	"key" TEXT NOT NULL,
	state TEXT NOT NULL,
	body TEXT NOT NULL,
	expires_at DOUBLE NOT NULL,
	decided_by TEXT,
	decided_via TEXT,
	decided_in TEXT,
	decided_at DOUBLE,
	PRIMARY KEY (id)
);
INSERT INTO "proposals" VALUES('ktx3juey','c778a0a9f8fe6e43788ca','telegram:15550100001','523236b2e4513738b7241e0a89afb0c202f96f77e5b5798920839090d352182f','open','{"id":"ktx3juey","conversation":"c778a0a9f8fe6e43788ca","tool":"refund","arguments":{"order":"A-1"},"text":"Refund A-1?","actor":{"id":"telegram:15550100001","name":"Ana","language":null,"phone":null,"roles":[]},"expires_at":"2027-01-03T11:55:59.668768Z","key":"523236b2e4513738b7241e0a89afb0c202f96f77e5b5798920839090d352182f","call_id":"call_a5b32547f9e0621c8ec3bdf521df2286","capabilities":{"components":[]},"state":"open","decided_by":null,"decided_via":null,"decided_at":null}',1.79897736067206525799e+09,NULL,NULL,NULL,NULL);
CREATE TABLE receipts (
	id TEXT NOT NULL,
	rank INTEGER NOT NULL,
	at DOUBLE NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE runs (
	id TEXT NOT NULL,
	conversation TEXT NOT NULL,
	actor TEXT NOT NULL,
	at DOUBLE,
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES('r146515dee30fed1b65767389','tb7141de1a6b22cb46514d59954bc3d6f','ana',1.79889096168568444252e+09);
CREATE TABLE seen (
	"key" TEXT NOT NULL,
	at DOUBLE NOT NULL,
	PRIMARY KEY ("key")
)
 WITHOUT ROWID

;
INSERT INTO "seen" VALUES('9aa4df9920c25b0810f1604129f81e04',1.79889095966083550448e+09);
INSERT INTO "seen" VALUES('b16b9cb63cbf41d26e77c84131f2a911',1.79889096067631316187e+09);
INSERT INTO "seen" VALUES('41c0e64fb9c035e042652b51efb75f16',1.79889096189100313187e+09);
CREATE INDEX conversations_by_person ON conversations (person);
CREATE INDEX conversations_by_actor ON conversations (actor);
CREATE INDEX aliases_by_conversation ON aliases (conversation);
CREATE INDEX history_by_at ON history (at);
CREATE INDEX history_by_speaker ON history (speaker) WHERE speaker IS NOT NULL;
CREATE INDEX seen_by_at ON seen (at);
CREATE INDEX jobs_by_lane_due_at ON jobs (lane, due_at);
CREATE INDEX inbox_by_conversation_id ON inbox (conversation, id);
CREATE INDEX inbox_by_id ON inbox (id) WHERE stopped;
CREATE INDEX outbox_by_conversation_state_id ON outbox (conversation, state, id);
CREATE INDEX outbox_by_at ON outbox (at) WHERE state = 'sent';
CREATE INDEX receipts_by_at ON receipts (at);
CREATE INDEX paces_by_at ON paces (at);
CREATE INDEX dead_letters_by_conversation ON dead_letters (conversation);
CREATE INDEX proposals_by_conversation_state ON proposals (conversation, state);
CREATE INDEX proposals_by_actor ON proposals (actor);
CREATE INDEX proposals_by_expires_at ON proposals (expires_at);
CREATE INDEX runs_by_conversation ON runs (conversation);
CREATE INDEX runs_by_at ON runs (at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',4);
INSERT INTO "sqlite_sequence" VALUES('dead_letters',1);
COMMIT;
