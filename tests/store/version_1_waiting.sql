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
INSERT INTO "aliases" VALUES('telegram/7000000001//3','c0d311e55224a8568cf39');
INSERT INTO "aliases" VALUES('telegram/7000000001//2','c67dea294ac75b1979596');
INSERT INTO "aliases" VALUES('telegram/7000000001//1','c93e4ff44d52a77dc5923');
INSERT INTO "aliases" VALUES('whatsapp/100000000000001//15550100001','cbceb2e47d672f30d73c7');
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
INSERT INTO "conversations" VALUES('c93e4ff44d52a77dc5923','telegram:1','telegram:1','{"channel":"telegram","account":"7000000001","id":"1","phone":null,"topic":null,"group":false}',NULL,'en',1.79890596733477807047e+09,1798905967.0,0.0,0.0,1.79890596834238600731e+09,1,0,370);
INSERT INTO "conversations" VALUES('c67dea294ac75b1979596','telegram:2','telegram:2','{"channel":"telegram","account":"7000000001","id":"2","phone":null,"topic":null,"group":false}',NULL,'en',1.79890596835141801834e+09,1798905968.0,1.79899236935691452031e+09,0.0,1.79890596935353016855e+09,1,0,119);
INSERT INTO "conversations" VALUES('c0d311e55224a8568cf39','telegram:3','telegram:3','{"channel":"telegram","account":"7000000001","id":"3","phone":null,"topic":null,"group":false}',NULL,'en',1.7989059693607115745e+09,1798905969.0,0.0,0.0,1.79890597036267638206e+09,1,0,123);
INSERT INTO "conversations" VALUES('cbceb2e47d672f30d73c7','whatsapp:15550100001',NULL,'{"channel":"whatsapp","account":"100000000000001","id":"15550100001","phone":"15550100001","topic":null,"group":false}',NULL,NULL,1.79890597036954021448e+09,0.0,0.0,1.79890597036984276773e+09,0.0,0,0,62);
CREATE TABLE dead_letters (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	conversation TEXT NOT NULL, 
	speaker TEXT, 
	part BIGINT, 
	work TEXT, 
	reason TEXT NOT NULL, 
	at DOUBLE NOT NULL
);
INSERT INTO "dead_letters" VALUES(1,'c0d311e55224a8568cf39',NULL,3,NULL,'"Telegram answered 400: Bad Request: MESSAGE_INVALID"',1.79890597036448740952e+09);
CREATE TABLE files (
	id BIGINT NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE frames (
	run TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	data BLOB, 
	PRIMARY KEY (run, number)
);
CREATE TABLE history (
	conversation TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	speaker TEXT, 
	body TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (conversation, position)
);
INSERT INTO "history" VALUES('c93e4ff44d52a77dc5923',370,NULL,'[{"role":"user","text":"refund","id":"1001"},{"role":"assistant","calls":[{"id":"call_8b82c499285767f52a24045dc9bd9513","name":"refund","arguments":{"order":"A-1"}}]},{"role":"tool","text":"The person is being asked to approve this. It has not run.","id":"call_8b82c499285767f52a24045dc9bd9513"},{"role":"assistant","text":"Refund A-1?","prompt":{"actor":"telegram:1","proposals":["uuaxrxk8"],"after":1798905967.0}}]',1.7989059683444721698e+09);
INSERT INTO "history" VALUES('c67dea294ac75b1979596',119,NULL,'[{"role":"user","text":"hello","id":"1004"},{"role":"assistant","text":"You said hello"}]',1.79890596935360121732e+09);
INSERT INTO "history" VALUES('c0d311e55224a8568cf39',123,NULL,'[{"role":"user","text":"refused","id":"1007"},{"role":"assistant","text":"You said refused"}]',1.7989059703627569676e+09);
INSERT INTO "history" VALUES('cbceb2e47d672f30d73c7',62,NULL,'[{"role":"assistant","text":"Held for you"}]',1.79890597036966252324e+09);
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
INSERT INTO "outbox" VALUES(1,'c93e4ff44d52a77dc5923',NULL,'reply','sent',NULL,'{"payload":{"method":"sendMessage","text":"Refund A-1?","entities":[],"link_preview_options":{"is_disabled":true},"reply_markup":{"inline_keyboard":[[{"text":"Approve","callback_data":"ac:yes:uuaxrxk8"},{"text":"Reject","callback_data":"ac:no:uuaxrxk8"}]]}},"text":"Refund A-1?","file":null}',NULL,0,0,'1003',NULL,1.79890596834741520876e+09);
INSERT INTO "outbox" VALUES(2,'c67dea294ac75b1979596',NULL,'reply','sent',NULL,'{"payload":{"method":"sendMessage","text":"You said hello","entities":[],"link_preview_options":{"is_disabled":true}},"text":"You said hello","file":null}',NULL,0,0,'1006',NULL,1.79890596935434627528e+09);
INSERT INTO "outbox" VALUES(3,'c0d311e55224a8568cf39',NULL,'reply','dead',NULL,'{"payload":{"method":"sendMessage","text":"You said refused","entities":[],"link_preview_options":{"is_disabled":true}},"text":"You said refused","file":null}',NULL,0,0,NULL,NULL,1.79890597036446857458e+09);
INSERT INTO "outbox" VALUES(4,'c0d311e55224a8568cf39',3,'notice','sent',NULL,'{"payload":{"method":"sendMessage","text":"Part of this reply could not be sent.","entities":[],"link_preview_options":{"is_disabled":true}},"text":"Part of this reply could not be sent.","file":null}',NULL,0,0,'1009',NULL,1.79890597036564850808e+09);
INSERT INTO "outbox" VALUES(5,'cbceb2e47d672f30d73c7',NULL,'template','sent',NULL,'{"payload":{"type":"template","template":{"name":"knock","language":{"code":"en"}}},"text":"[template knock]","file":null}',NULL,0,0,'wamid.1001',NULL,1.79890597037195181851e+09);
INSERT INTO "outbox" VALUES(6,'cbceb2e47d672f30d73c7',NULL,'reply','held',NULL,'{"payload":{"type":"text","text":{"body":"Held for you"}},"text":"Held for you","file":null}',NULL,0,0,NULL,NULL,1.79890597036993217473e+09);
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
INSERT INTO "proposals" VALUES('uuaxrxk8','c93e4ff44d52a77dc5923','telegram:1','facbf5d3e4fbdab274edc5c265706333b852289f53f1e9bde92cbb9d61b58a27','open','{"id":"uuaxrxk8","conversation":"c93e4ff44d52a77dc5923","tool":"refund","arguments":{"order":"A-1"},"text":"Refund A-1?","actor":{"id":"telegram:1","name":"Ana","language":null,"phone":null,"roles":[]},"expires_at":"2027-01-03T16:06:07.341861Z","key":"facbf5d3e4fbdab274edc5c265706333b852289f53f1e9bde92cbb9d61b58a27","call_id":"call_8b82c499285767f52a24045dc9bd9513","capabilities":{"components":[]},"state":"open","decided_by":null,"decided_via":null,"decided_at":null}',1.79899236834591436389e+09,NULL,NULL,NULL,NULL);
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
CREATE TABLE seen (
	"key" TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY ("key")
)
 WITHOUT ROWID

;
INSERT INTO "seen" VALUES('4c7e20801d5247f50731c781fbba458e',1798905967.33406);
INSERT INTO "seen" VALUES('5f1363c7d5d2e80b87d2d9439eb38fd3',1.79890596835131216053e+09);
INSERT INTO "seen" VALUES('8578238d84e39701b1a85a519b50cb03',1.79890596936062288286e+09);
INSERT INTO "seen" VALUES('077c6ae8da0ae1412ca80bcc8d809cd8',1.79890597036962652209e+09);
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
INSERT INTO "sqlite_sequence" VALUES('outbox',6);
INSERT INTO "sqlite_sequence" VALUES('dead_letters',1);
COMMIT;
