create type public.room_kind as enum ('public', 'private', 'direct');

create table public.rooms (
  id uuid primary key default gen_random_uuid(),
  kind public.room_kind not null,
  name text,
  created_by uuid not null references public.profiles,
  last_message_at timestamptz,
  check ((kind = 'direct') = (name is null))
);
alter table public.rooms enable row level security;

create table public.room_members (
  room_id uuid not null references public.rooms on delete cascade,
  user_id uuid not null references public.profiles,
  role text not null default 'member' check (role in ('member', 'moderator')),
  last_read_at timestamptz not null default now(),
  primary key (room_id, user_id)
);
alter table public.room_members enable row level security;

create table public.messages (
  room_id uuid not null references public.rooms on delete cascade,
  id uuid not null default gen_random_uuid(),
  sender_id uuid not null default auth.uid() references public.profiles,
  reply_to uuid,
  body text not null check (char_length(body) between 1 and 4000),
  created_at timestamptz not null default now(),
  edited_at timestamptz,
  primary key (room_id, id)
) partition by hash (room_id);
alter table public.messages enable row level security;

create table private.messages_0 partition of public.messages for values with (modulus 2, remainder 0);
create table private.messages_1 partition of public.messages for values with (modulus 2, remainder 1);
alter table public.messages add foreign key (room_id, reply_to) references public.messages on delete set null (reply_to);

create table public.reactions (
  room_id uuid not null,
  message_id uuid not null,
  user_id uuid not null default auth.uid() references public.profiles,
  emoji varchar(16) not null,
  primary key (message_id, user_id, emoji),
  foreign key (room_id, message_id) references public.messages on delete cascade
);
alter table public.reactions enable row level security;

create table public.attachments (
  id uuid primary key default gen_random_uuid(),
  room_id uuid not null,
  message_id uuid not null,
  path text not null,
  bytes int not null check (bytes between 1 and 26214400),
  foreign key (room_id, message_id) references public.messages on delete cascade
);
alter table public.attachments enable row level security;

create table public."Pinned Messages" (
  room_id uuid not null,
  message_id uuid primary key,
  "Pinned At" timestamptz not null default now(),
  foreign key (room_id, message_id) references public.messages on delete cascade
);
alter table public."Pinned Messages" enable row level security;

create table public.blocks (
  user_id uuid not null default auth.uid() references public.profiles,
  blocked_id uuid not null references public.profiles,
  primary key (user_id, blocked_id),
  check (user_id <> blocked_id)
);
alter table public.blocks enable row level security;

create table public.push_tokens (
  user_id uuid not null default auth.uid() references public.profiles,
  token text primary key,
  platform text not null check (platform in ('ios', 'android', 'web'))
);
alter table public.push_tokens enable row level security;

create table public.reports (
  id bigint generated always as identity primary key,
  reporter_id uuid not null default auth.uid() references public.profiles,
  room_id uuid not null,
  message_id uuid not null,
  reason text not null,
  foreign key (room_id, message_id) references public.messages on delete cascade
);
alter table public.reports enable row level security;

create table private.bans (
  room_id uuid not null references public.rooms on delete cascade,
  user_id uuid not null references public.profiles,
  primary key (room_id, user_id)
);
alter table private.bans enable row level security;

