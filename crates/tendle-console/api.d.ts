// The parts of the API's documents that the pages read. Money is in millionths of a dollar.

declare namespace Api {
  type Failure = { code: string; message: string; hint: string };
  type Identity = { account: string; is_admin: boolean; server_version: string };
  type Event = { kind: string; at: string; session?: string; session_id?: string };

  type Row = {
    group: string;
    input_tokens: number;
    output_tokens: number;
    cached_tokens: number;
    dollars?: number;
    calls: number;
    unpriced_calls: number;
  };
  type Budget = {
    name: string;
    kind: "pool" | "session" | "credit";
    unit: "tokens" | "dollars";
    per: "run" | "day" | "total";
    limit: number;
    spent: number;
  };
  type Drawing = {
    tag: string;
    attributes: Record<string, string>;
    text?: string;
    children?: Drawing[];
  };
  type Chart = { total: Row; rows: Row[]; svg: Drawing };
  type Raised = { resumed: string[]; still_paused: { session: string; cause: Failure | null }[] };

  type Approval = {
    id: string;
    session: string;
    kind: string;
    summary: string;
    title: string;
    detail: string;
    forms?: string[];
    is_cut: boolean;
    at: string;
  };
  type Need = {
    cause: "approval" | "held" | "budget" | "failed" | "waiting" | "warning";
    message: string;
    hint: string;
  };
  type Session = {
    id: string;
    name: string;
    kind: string;
    state: string;
    activity?: string;
    isolation: "sandbox" | "none";
    terminal: boolean;
    forked_from?: string;
    rank: number;
    needs: Need[];
    approvals: Approval[];
    summary: string;
    unfinished: number;
    spend: Row;
    budget?: Budget;
  };
  type Concern = { name: string; message: string; hint: string };
  type Whole = { today: Row; total: Row; pools: Budget[]; attention: Concern[] };
  type Update = { sessions: Session[]; removed: string[]; whole: Whole; events: Event[] };

  type Span = {
    text: string;
    strong?: boolean;
    emphasis?: boolean;
    code?: boolean;
    struck?: boolean;
    link?: boolean;
  };
  type Line = { role: string; form: string; lead?: string; spans: Span[]; at?: string };
  type Page = { is_fresh?: boolean; earlier?: number; retract: number; lines: Line[] };

  type Instruction = { id: string; text: string; state: string; at: string; checkpoint?: string };
  type Queue = {
    held: boolean;
    cause?: string;
    blocker?: string;
    finding?: string;
    instructions: Instruction[];
  };
  type Checkpoint = {
    id: string;
    holds: "memory" | "files";
    at: string;
    cause: string;
    reason?: string;
    bytes: number;
  };
  type Changed = { path: string | number[]; old: object | null; new: object | null };
  type Restored = { restored: "memory" | "files"; reason?: string; undo?: Checkpoint };

  type Entry = {
    id: string;
    text: string;
    tier: "stm" | "ltm";
    type: string;
    at: string;
    state: string;
    weight: number;
    sources: { name: string }[];
  };
  type Meaning = { pending: number; problem?: Failure };
  type Hit = Entry & { scope: string; score?: number };
  type Recalled = { hits: Hit[]; explanation?: string; meaning?: Meaning };
  type Edge = { id: string; from: string; to: string; relation: string; state: string };
  type Graph = { entries: Entry[]; edges: Edge[] };
  type Stats = {
    scope: string;
    stm: number;
    ltm: number;
    archived: number;
    edges: Record<string, number>;
    scopes: Record<string, number>;
  };

  type Key = {
    name: string;
    provider: string;
    base_url: string;
    added_at: string;
    is_shared: boolean;
    sessions: string[];
  };
  type Grant = {
    id: string;
    kind: string;
    at: string;
    dollars: number;
    left: number;
    expires_at: string | null;
  };
  type Balance = { balance: number; owed: number; grants: Grant[]; top_up_url: string | null };
  type Account = {
    name: string;
    is_admin: boolean;
    is_disabled: boolean;
    pending: "invited" | "reset" | "no_link" | null;
    sessions: Record<string, string>;
    dollars: number;
    credit: number | null;
  };

  type Turn = {
    number: number;
    kind: string;
    title: string;
    began_at: string;
    outcome: string | null;
    reason: string;
    answer: string;
    dollars: number;
    calls: number;
    unpriced_calls: number;
    refusals: { path: string | null; reason: string }[];
  };
  type Change = {
    number: number;
    stage: string;
    title: string;
    branch: string;
    url: string | null;
    note: string;
    problem: Failure | null;
  };
  type Draft = { id: string; state: string } & (
    | { kind: "lesson"; text: string }
    | { kind: "edge"; from: { text: string }; relation: string; to: { text: string } }
    | { kind: "prune"; entry: { text: string } }
  );
  type Dream = { number: number; at: string; drafts: Draft[] };
  type Autopilot = {
    session: string;
    checkout: string;
    state: string;
    activity: string | null;
    next_turn_at: string | null;
    problem: Failure | null;
    turn: Turn | null;
    today: { turns: number; max_turns: number | null; dollars: number; max_dollars: number | null };
    tasks: { number: number; text: string }[];
    epics: { number: number; title: string; steps: unknown[]; done: number }[];
    notes: string[];
    memory: { stm: number; ltm: number; staged: number };
  };
  type Autopilots = { autopilots: Autopilot[]; unreadable: { name: string; error: Failure }[] };
}
