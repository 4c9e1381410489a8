// Generated from export_schema() by .ci/front-end --write.

/**
 * What `export` gives. Only a store's stream has `projections`.
 */
export interface Document {
  format: number;
  client: Handshake | null;
  agent: Handshake | null;
  sessions: Session[];
  activity: Logged[];
  extensions: Logged[];
  diagnostics: Diagnostic[];
  projections?: {
    [k: string]: unknown;
  };
}
export interface Handshake {
  line?: number;
  sender?: "client" | "agent";
  time?: number;
  details: {
    [k: string]: unknown;
  };
  name?: string;
  version?: string;
  protocol_version?: number;
}
export interface Session {
  id: string;
  turns: Turn[];
  loading: boolean;
  agent: string | null;
  agent_version: string | null;
  generation: number;
  title: string | null;
  updated_at: string | null;
  cwd: string | null;
  state: string | null;
  background: unknown;
  closed: boolean;
  parent_id: string | null;
  forked_from: string | null;
  conversation: string | null;
  mode: string | null;
  model: string | null;
  available_modes: unknown;
  config_options: ConfigOption[];
  available_commands: Command[];
  plans: PlanContent[];
  context: Context | null;
  meta: unknown;
  request_meta: unknown;
  notices: Notice[];
  activity: Logged[];
  extensions: Logged[];
}
export interface Turn {
  id: string;
  number: number;
  parent_turn_id: string | null;
  agent: string | null;
  agent_version: string | null;
  cost: Cost | null;
  cut_off: boolean;
  tokens: Tokens | null;
  prompt: Prompt | null;
  items: (Message | Tool | Plan | Permission | Elicitation | Compaction | Subagent | Task | Supplement)[];
  attachments: File[];
  terminals: Terminal[];
  stop_reason: string | null;
  error: Error | null;
  ended: boolean;
  cancelled: boolean;
  replayed: boolean;
  undone: boolean;
  inherited: boolean;
  usage: unknown;
  context: Context | null;
  extra: unknown;
  model: string | null;
  file: string | null;
  line: number | null;
  started_at: number | null;
  ended_at: number | null;
  duration: number | null;
  diagnostics: Diagnostic[];
}
export interface Cost {
  amount: number;
  currency: string;
}
export interface Tokens {
  total?: number;
  input?: number;
  output?: number;
  cache_read?: number;
  cache_write?: number;
  requests?: number;
}
export interface Prompt {
  text: string;
  content: Block[];
  echo: Block[];
  sent: boolean;
  message_id: string | null;
  meta: unknown;
}
export interface Block {
  type: string;
  text?: string;
  data?: string;
  mime_type?: string;
  uri?: string;
  name?: string;
  resource?: Resource;
  title?: string;
  description?: string;
  size?: number;
  hidden?: boolean;
  extra?: unknown;
}
export interface Resource {
  uri?: string;
  text?: string;
  blob?: string;
  mime_type?: string;
  extra?: unknown;
}
/**
 * The kinds `content` and `restated` have no text to show. Their original kind is in `role`.
 */
export interface Message {
  id: string;
  parent_tool_call_id: string | null;
  line: number | null;
  time: number | null;
  late: boolean;
  kind: "message" | "thought" | "user_message" | "session_message" | "content" | "restated";
  text: string;
  message_id: string | null;
  meta: unknown;
  role?: "message" | "thought" | "user_message" | "session_message";
  sent_text?: string;
  route?: unknown;
  content?: Block[];
}
export interface Tool {
  id: string;
  parent_tool_call_id: string | null;
  line: number | null;
  time: number | null;
  late: boolean;
  kind: "tool";
  tool_call_id: string;
  title: string | null;
  name: string | null;
  tool_kind: string;
  status: string;
  content: ToolContent[];
  locations: Location[];
  raw_input: unknown;
  raw_output: unknown;
  capabilities: unknown;
  meta: unknown;
  ended_at: number | null;
  duration: number | null;
  waits: Wait[];
  permission: string | null;
  changed: string[];
  subagent_type: string | null;
}
export interface ToolContent {
  type: string;
  content?: Block;
  path?: string;
  old_text?: string;
  new_text?: string;
  changes?: FileChange[];
  patch?: unknown;
  terminal_id?: string;
  session_id?: string;
  extra?: unknown;
}
export interface FileChange {
  operation: string;
  path?: string;
  old_path?: string;
  extra?: unknown;
}
export interface Location {
  path: string;
  line?: number;
  extra?: unknown;
}
export interface Wait {
  verdict: string;
  request_id?: number | string;
  asked_at?: number;
  answered_at?: number;
}
export interface Plan {
  id: string;
  parent_tool_call_id: string | null;
  line: number | null;
  time: number | null;
  late: boolean;
  plan_id: string;
  type: string;
  entries: PlanEntry[];
  content?: string;
  extra?: unknown;
  kind: "plan" | "removed_plan";
}
export interface PlanEntry {
  content: string;
  status: string;
  priority?: string;
  extra?: unknown;
}
/**
 * `content` is what the request proposed, which the tool's own content may since have replaced.
 */
export interface Permission {
  id: string;
  parent_tool_call_id: string | null;
  line: number | null;
  time: number | null;
  late: boolean;
  kind: "permission";
  title: string | null;
  description: string | null;
  options: PermissionOption[];
  tool_call_id: string | null;
  outcome: string | null;
  option_id: string | null;
  verdict: string;
  extra: unknown;
  request_id: number | string | null;
  answered_at: number | null;
  content: ToolContent[];
}
export interface PermissionOption {
  option_id: string;
  name?: string;
  kind?: string;
  extra?: unknown;
}
export interface Elicitation {
  id: string;
  parent_tool_call_id: string | null;
  line: number | null;
  time: number | null;
  late: boolean;
  kind: "elicitation";
  message: string;
  mode: string | null;
  url: string | null;
  tool_call_id: string | null;
  action: string | null;
  content: unknown;
  completed: boolean;
  answered_at: number | null;
  extra: unknown;
  request_id: number | string | null;
}
export interface Compaction {
  id: string;
  parent_tool_call_id: string | null;
  line: number | null;
  time: number | null;
  late: boolean;
  kind: "compaction";
  compaction_id: string;
  status: string | null;
  summary: Block[];
  error: string | null;
  meta: unknown;
}
export interface Subagent {
  id: string;
  parent_tool_call_id: string | null;
  line: number | null;
  time: number | null;
  late: boolean;
  kind: "subagent";
  session_id: string;
  title: string | null;
  description: string | null;
  state: unknown;
  cwd: string | null;
  capabilities: unknown;
  additional_directories: unknown;
  outcome: string | null;
  meta: unknown;
}
export interface Task {
  id: string;
  parent_tool_call_id: string | null;
  line: number | null;
  time: number | null;
  late: boolean;
  kind: "task";
  task_id: string;
  name: string | null;
  task_type: string | null;
  description: string | null;
  tool_call_id: string | null;
  state: string;
  summary: string | null;
}
export interface Supplement {
  kind: "supplement";
  id: string;
  parent_tool_call_id: null;
  evidence_id: string;
  source: string;
  position: number;
  attachments: {
    [k: string]: unknown;
  }[];
  caption?: string;
  after_tool?: string;
}
/**
 * `data` is the file itself, where the command has embedded it. `left_out` is why it could not.
 *
 * `todays_version` marks data that was read from the file as it is now, since the delivery has no copy.
 */
export interface File {
  uri: string;
  name: string;
  source: string;
  evidence_id: string | null;
  access: string;
  reason: string | null;
  mime_type: string | null;
  size: number | null;
  inline: boolean;
  data?: string;
  left_out?: string;
  todays_version?: boolean;
}
export interface Terminal {
  id: string;
  parent_tool_call_id: string | null;
  line: number | null;
  time: number | null;
  late: boolean;
  terminal_id: string;
  command: string | null;
  cwd: string | null;
  output: string;
  exit_status: unknown;
  truncated: boolean;
  released: boolean;
  size: unknown;
  capabilities: unknown;
  meta: unknown;
}
export interface Error {
  message: string;
  code?: number;
  data?: unknown;
}
export interface Context {
  used?: number;
  size?: number;
  cost?: Cost;
}
export interface Diagnostic {
  code: string;
  line: number | null;
  message: string;
  file?: string;
}
export interface ConfigOption {
  id: string;
  name?: string;
  type?: string;
  category?: string;
  current_value?: unknown;
  extra?: unknown;
}
export interface Command {
  name: string;
  description?: string;
  extra?: unknown;
}
export interface PlanContent {
  plan_id: string;
  type: string;
  entries: PlanEntry[];
  content?: string;
  extra?: unknown;
}
export interface Notice {
  line?: number;
  sender?: "client" | "agent";
  time?: number;
  session_id: string;
  severity: string;
  title: string;
  description?: string;
  turn_id?: string;
  parent_tool_call_id?: string;
}
/**
 * A request, a response or an extension, with the fields of its event.
 */
export interface Logged {
  line?: number;
  sender?: "client" | "agent";
  time?: number;
  session_id?: string;
  method?: string;
  request_id?: number | string;
  params?: unknown;
  result?: unknown;
  error?: Error;
  extension?: boolean;
  kind?: string;
  payload?: unknown;
  turn_id?: string;
  parent_tool_call_id?: string;
  request?: Logged;
}
