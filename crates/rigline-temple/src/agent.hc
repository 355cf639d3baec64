// rigline's agent for TempleOS. Blank lines, indentation and comment lines are not typed.
// It is compiled into Adam, whose names every task sees, so they all start alike.
// Tasks take turns only where they sleep, so nothing here needs a lock.

// Room for the longest body and its checksum.
class CVaPacket{U8 kind;U32 number;U8 body[520];};

CFifoU8 *va_output;
CTask *va_worker=0;
U8 *va_command;
// While a command runs, the byte that will end its output: 1 if it passed, 2 if it failed.
I64 va_verdict=0,va_length=0;

I64 VaCrc(U8 *p,I64 n){
  I64 i,c=0xFFFFFFFF;
  while(n--){
    c^=*p++;
    for(i=0;i<8;i++)c=(c>>1)^(0xEDB88320*(c&1));
  }
  return c^0xFFFFFFFF;
}

U0 VaPut(I64 c){
  while(!(InU8(0x3FD)&32))Yield;
  OutU8(0x3F8,c);
}

// Sends a packet whose body has n bytes.
U0 VaSend(U8 *p,I64 n){
  U32 *sum=p+n+5;
  *sum=VaCrc(p,n+5);
  VaPut(126);
  for(n+=9;n;n--){
    if(125<=*p<=126){VaPut(125);VaPut(*p^32);}
    else VaPut(*p);
    p++;
  }
  VaPut(126);
}

// Sees all that any task prints, and keeps the worker's from being drawn over the screen, unless
// that is in the debugger. Half of the queue is kept free for control bytes.
Bool VaHook(I64 c,I64){
  if(Fs!=va_worker||IsSingleUser)return FALSE;
  while(FifoU8Cnt(va_output)>4096)Sleep(1);
  if(c>3)FifoU8Ins(va_output,c);
  return TRUE;
}

U0 VaEnd(I64 verdict){
  if(va_verdict)FifoU8Ins(va_output,verdict);
  va_verdict=0;
}

// One task runs all commands, so that what one defines or starts is there for the next.
U0 VaWork(I64){
  while(TRUE){
    while(!va_verdict)Sleep(1);
    Silent(OFF);
    Fs->except_ch=0;
    try ExePutS(va_command);
    catch{PutExcept;va_verdict=2;}
    // ExePutS catches these two itself.
    if(Fs->except_ch=='Compiler'||Fs->except_ch=='Break')va_verdict=2;
    VaEnd(va_verdict);
  }
}

U0 VaTend(){
  if(!TaskValidate(va_worker)){
    VaEnd(2);
    va_worker=Spawn(&VaWork,,"VmlabExec");
  }
}

// Takes one byte of the host's stream.
U0 VaTake(I64 c){
  switch(c){
    case 1:va_command[va_length]=0;va_length=0;va_verdict=1;break;
    case 2:va_length=0;if(va_verdict)Kill(va_worker);VaTend;break;
    case 3:FifoU8Ins(va_output,3);break;
    case 4:Reboot;
    case 5:OutU16(0x604,0x2000);break;
    default:if(va_length<65535)va_command[va_length++]=c;
  }
}

// Answers a sound packet whose body has n bytes. The reply is kept, to be sent again.
CVaPacket va_reply;
I64 va_size=0,va_call=0;
Bool va_greeted=FALSE;

U0 VaAnswer(CVaPacket *p,I64 n){
  I64 i;
  if(p->kind=='s'){
    va_greeted=TRUE;
    p->kind='S';
    MemCpy(p->body,&va_reply.number,4);
    p->body[4]='H';
    VaSend(p,5);
  }else if(p->kind=='d'){
    if(p->number==((va_reply.number+1)&0xFFFFFFFF)){
      va_reply.number=p->number;
      for(i=0;i<n;i++)VaTake(p->body[i]);
      va_size=va_call=0;
      while(va_size<512&&FifoU8Rem(va_output,va_reply.body+va_size))va_size++;
    }
    if(p->number==va_reply.number)VaSend(&va_reply,va_size);
  }
}

U0 VaServe(I64){
  U8 in[528],call[9];
  I64 c,n=0,flip=0;
  // Until Adam has finished starting, a compile error would enter the debugger.
  while(!Bt(&sys_run_level,RLf_ADAM_SERVER))Sleep(9);
  MemSet(call,0,9);
  call[0]='C';
  while(TRUE)
    if(InU8(0x3FD)&1){
      c=InU8(0x3F8);
      if(c==126){
        // The checksum of anything that ends in its own checksum.
        if(9<=n<=521&&VaCrc(in,n)==0x2144DF1C)VaAnswer(in,n-9);
        n=0;
      }else if(c!=125&&n<528)in[n++]=c^flip;
      flip=32*(c==125);
    }else{
      VaTend;
      if((!va_greeted||FifoU8Cnt(va_output))&&cnts.jiffies>=va_call){
        VaSend(call,0);
        va_call=cnts.jiffies+250;
      }
      Sleep(1);
    }
}

U0 VmlabAgentStart(){
  // With no port there, every register reads as all ones.
  if(InU8(0x3FD)==255)return;
  // 115200 baud, 8N1, no interrupts, and the 14-byte queue.
  OutU8(0x3FB,128);OutU8(0x3F8,1);OutU8(0x3F9,0);
  OutU8(0x3FB,3);OutU8(0x3F9,0);OutU8(0x3FA,199);
  va_output=FifoU8New(8192);
  va_command=MAlloc(65536);
  va_reply.kind='D';
  va_reply.number=GetTSC;
  KeyDevAdd(&VaHook,0,0x1000A6E7);
  Spawn(&VaServe,,"VmlabAgent");
}

// Doing this again changes nothing. A document's pictures, which follow its text, are kept.
U0 VmlabAgentInstall(){
  I64 n;
  U8 *name="~/MakeHome.HC.Z",*old=FileRead(name,&n),*new,
    *line="\n#include \"~/VmlabAgt.HC\"\nVmlabAgentStart;\n";
  if(old&&!StrFind(line,old)){
    new=MAlloc(n+99);
    StrPrint(new,"%s%s",old,line);
    MemCpy(new+StrLen(new),old+StrLen(old),n-StrLen(old));
    FileWrite(name,new,n+StrLen(line));
  }
  if(!HashFind("VaServe",adam_task->hash_table,HTT_FUN))Adam(line);
}
