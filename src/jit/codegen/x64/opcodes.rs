//! The vector instructions that selection uses, each with its VEX and its EVEX encoding.

use iced_x86::Code;

/// The encodings for 16 bytes, or for a scalar. Those for 32 and 64 bytes follow each in the encoder's numbering.
#[derive(Clone, Copy)]
pub struct Opcode {
    vex: Code,
    evex: Code,
}

impl Opcode {
    pub fn code(self, evex: bool, bytes: u8) -> Code {
        let first = if evex { self.evex } else { self.vex };
        assert!(first != Code::INVALID, "the instruction set lacks {:?} or {:?}", self.vex, self.evex);
        let code = Code::try_from(first as usize + usize::from(bytes / 32)).expect("wider encodings follow");
        debug_assert_eq!(code.mnemonic(), first.mnemonic());
        code
    }
}

macro_rules! opcodes {
    ($($name:ident: $vex:ident, $evex:ident;)*) => {
        $(pub const $name: Opcode = Opcode { vex: Code::$vex, evex: Code::$evex };)*
    };
}

opcodes! {
    VADDPD: VEX_Vaddpd_xmm_xmm_xmmm128, EVEX_Vaddpd_xmm_k1z_xmm_xmmm128b64;
    VADDPS: VEX_Vaddps_xmm_xmm_xmmm128, EVEX_Vaddps_xmm_k1z_xmm_xmmm128b32;
    VADDSD: VEX_Vaddsd_xmm_xmm_xmmm64, EVEX_Vaddsd_xmm_k1z_xmm_xmmm64_er;
    VADDSS: VEX_Vaddss_xmm_xmm_xmmm32, EVEX_Vaddss_xmm_k1z_xmm_xmmm32_er;
    VBLENDVPD: VEX_Vblendvpd_xmm_xmm_xmmm128_xmm, INVALID;
    VBLENDVPS: VEX_Vblendvps_xmm_xmm_xmmm128_xmm, INVALID;
    VCMPPD: VEX_Vcmppd_xmm_xmm_xmmm128_imm8, EVEX_Vcmppd_kr_k1_xmm_xmmm128b64_imm8;
    VCMPPS: VEX_Vcmpps_xmm_xmm_xmmm128_imm8, EVEX_Vcmpps_kr_k1_xmm_xmmm128b32_imm8;
    VCMPSD: VEX_Vcmpsd_xmm_xmm_xmmm64_imm8, EVEX_Vcmpsd_kr_k1_xmm_xmmm64_imm8_sae;
    VCMPSS: VEX_Vcmpss_xmm_xmm_xmmm32_imm8, EVEX_Vcmpss_kr_k1_xmm_xmmm32_imm8_sae;
    VCVTDQ2PD: VEX_Vcvtdq2pd_xmm_xmmm64, EVEX_Vcvtdq2pd_xmm_k1z_xmmm64b32;
    VCVTDQ2PS: VEX_Vcvtdq2ps_xmm_xmmm128, EVEX_Vcvtdq2ps_xmm_k1z_xmmm128b32;
    VCVTPD2PS: VEX_Vcvtpd2ps_xmm_xmmm128, EVEX_Vcvtpd2ps_xmm_k1z_xmmm128b64;
    VCVTPH2PS: VEX_Vcvtph2ps_xmm_xmmm64, EVEX_Vcvtph2ps_xmm_k1z_xmmm64;
    VCVTPS2PD: VEX_Vcvtps2pd_xmm_xmmm64, EVEX_Vcvtps2pd_xmm_k1z_xmmm64b32;
    VCVTPS2PH: VEX_Vcvtps2ph_xmmm64_xmm_imm8, EVEX_Vcvtps2ph_xmmm64_k1z_xmm_imm8;
    VCVTQQ2PD: INVALID, EVEX_Vcvtqq2pd_xmm_k1z_xmmm128b64;
    VCVTQQ2PS: INVALID, EVEX_Vcvtqq2ps_xmm_k1z_xmmm128b64;
    VCVTSD2SS: VEX_Vcvtsd2ss_xmm_xmm_xmmm64, EVEX_Vcvtsd2ss_xmm_k1z_xmm_xmmm64_er;
    VCVTSI2SD: VEX_Vcvtsi2sd_xmm_xmm_rm32, EVEX_Vcvtsi2sd_xmm_xmm_rm32_er;
    VCVTSI2SD_64: VEX_Vcvtsi2sd_xmm_xmm_rm64, EVEX_Vcvtsi2sd_xmm_xmm_rm64_er;
    VCVTSI2SS: VEX_Vcvtsi2ss_xmm_xmm_rm32, EVEX_Vcvtsi2ss_xmm_xmm_rm32_er;
    VCVTSI2SS_64: VEX_Vcvtsi2ss_xmm_xmm_rm64, EVEX_Vcvtsi2ss_xmm_xmm_rm64_er;
    VCVTSS2SD: VEX_Vcvtss2sd_xmm_xmm_xmmm32, EVEX_Vcvtss2sd_xmm_k1z_xmm_xmmm32_sae;
    VCVTTPD2DQ: VEX_Vcvttpd2dq_xmm_xmmm128, EVEX_Vcvttpd2dq_xmm_k1z_xmmm128b64;
    VCVTTPD2QQ: INVALID, EVEX_Vcvttpd2qq_xmm_k1z_xmmm128b64;
    VCVTTPS2DQ: VEX_Vcvttps2dq_xmm_xmmm128, EVEX_Vcvttps2dq_xmm_k1z_xmmm128b32;
    VCVTTPS2QQ: INVALID, EVEX_Vcvttps2qq_xmm_k1z_xmmm64b32;
    VCVTTSD2SI: VEX_Vcvttsd2si_r32_xmmm64, EVEX_Vcvttsd2si_r32_xmmm64_sae;
    VCVTTSD2SI_64: VEX_Vcvttsd2si_r64_xmmm64, EVEX_Vcvttsd2si_r64_xmmm64_sae;
    VCVTTSS2SI: VEX_Vcvttss2si_r32_xmmm32, EVEX_Vcvttss2si_r32_xmmm32_sae;
    VCVTTSS2SI_64: VEX_Vcvttss2si_r64_xmmm32, EVEX_Vcvttss2si_r64_xmmm32_sae;
    VCVTUDQ2PD: INVALID, EVEX_Vcvtudq2pd_xmm_k1z_xmmm64b32;
    VCVTUDQ2PS: INVALID, EVEX_Vcvtudq2ps_xmm_k1z_xmmm128b32;
    VCVTUQQ2PD: INVALID, EVEX_Vcvtuqq2pd_xmm_k1z_xmmm128b64;
    VCVTUQQ2PS: INVALID, EVEX_Vcvtuqq2ps_xmm_k1z_xmmm128b64;
    VDIVPD: VEX_Vdivpd_xmm_xmm_xmmm128, EVEX_Vdivpd_xmm_k1z_xmm_xmmm128b64;
    VDIVPS: VEX_Vdivps_xmm_xmm_xmmm128, EVEX_Vdivps_xmm_k1z_xmm_xmmm128b32;
    VDIVSD: VEX_Vdivsd_xmm_xmm_xmmm64, EVEX_Vdivsd_xmm_k1z_xmm_xmmm64_er;
    VDIVSS: VEX_Vdivss_xmm_xmm_xmmm32, EVEX_Vdivss_xmm_k1z_xmm_xmmm32_er;
    VMASKMOVPD: VEX_Vmaskmovpd_xmm_xmm_m128, INVALID;
    VMASKMOVPD_OUT: VEX_Vmaskmovpd_m128_xmm_xmm, INVALID;
    VMASKMOVPS: VEX_Vmaskmovps_xmm_xmm_m128, INVALID;
    VMASKMOVPS_OUT: VEX_Vmaskmovps_m128_xmm_xmm, INVALID;
    VMAXPD: VEX_Vmaxpd_xmm_xmm_xmmm128, EVEX_Vmaxpd_xmm_k1z_xmm_xmmm128b64;
    VMAXPS: VEX_Vmaxps_xmm_xmm_xmmm128, EVEX_Vmaxps_xmm_k1z_xmm_xmmm128b32;
    VMAXSD: VEX_Vmaxsd_xmm_xmm_xmmm64, EVEX_Vmaxsd_xmm_k1z_xmm_xmmm64_sae;
    VMAXSS: VEX_Vmaxss_xmm_xmm_xmmm32, EVEX_Vmaxss_xmm_k1z_xmm_xmmm32_sae;
    VMINPD: VEX_Vminpd_xmm_xmm_xmmm128, EVEX_Vminpd_xmm_k1z_xmm_xmmm128b64;
    VMINPS: VEX_Vminps_xmm_xmm_xmmm128, EVEX_Vminps_xmm_k1z_xmm_xmmm128b32;
    VMINSD: VEX_Vminsd_xmm_xmm_xmmm64, EVEX_Vminsd_xmm_k1z_xmm_xmmm64_sae;
    VMINSS: VEX_Vminss_xmm_xmm_xmmm32, EVEX_Vminss_xmm_k1z_xmm_xmmm32_sae;
    VMOVD_IN: VEX_Vmovd_xmm_rm32, EVEX_Vmovd_xmm_rm32;
    VMOVD_OUT: VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm;
    VMOVQ_IN: VEX_Vmovq_xmm_rm64, EVEX_Vmovq_xmm_rm64;
    VMOVQ_OUT: VEX_Vmovq_rm64_xmm, EVEX_Vmovq_rm64_xmm;
    VMOVUPD: VEX_Vmovupd_xmm_xmmm128, EVEX_Vmovupd_xmm_k1z_xmmm128;
    VMOVUPD_OUT: VEX_Vmovupd_xmmm128_xmm, EVEX_Vmovupd_xmmm128_k1z_xmm;
    VMOVUPS: VEX_Vmovups_xmm_xmmm128, EVEX_Vmovups_xmm_k1z_xmmm128;
    VMOVUPS_OUT: VEX_Vmovups_xmmm128_xmm, EVEX_Vmovups_xmmm128_k1z_xmm;
    VMULPD: VEX_Vmulpd_xmm_xmm_xmmm128, EVEX_Vmulpd_xmm_k1z_xmm_xmmm128b64;
    VMULPS: VEX_Vmulps_xmm_xmm_xmmm128, EVEX_Vmulps_xmm_k1z_xmm_xmmm128b32;
    VMULSD: VEX_Vmulsd_xmm_xmm_xmmm64, EVEX_Vmulsd_xmm_k1z_xmm_xmmm64_er;
    VMULSS: VEX_Vmulss_xmm_xmm_xmmm32, EVEX_Vmulss_xmm_k1z_xmm_xmmm32_er;
    VPACKUSDW: VEX_Vpackusdw_xmm_xmm_xmmm128, EVEX_Vpackusdw_xmm_k1z_xmm_xmmm128b32;
    VPACKUSWB: VEX_Vpackuswb_xmm_xmm_xmmm128, EVEX_Vpackuswb_xmm_k1z_xmm_xmmm128;
    VPADDB: VEX_Vpaddb_xmm_xmm_xmmm128, EVEX_Vpaddb_xmm_k1z_xmm_xmmm128;
    VPADDD: VEX_Vpaddd_xmm_xmm_xmmm128, EVEX_Vpaddd_xmm_k1z_xmm_xmmm128b32;
    VPADDQ: VEX_Vpaddq_xmm_xmm_xmmm128, EVEX_Vpaddq_xmm_k1z_xmm_xmmm128b64;
    VPADDW: VEX_Vpaddw_xmm_xmm_xmmm128, EVEX_Vpaddw_xmm_k1z_xmm_xmmm128;
    VPANDD: VEX_Vpand_xmm_xmm_xmmm128, EVEX_Vpandd_xmm_k1z_xmm_xmmm128b32;
    VPANDND: VEX_Vpandn_xmm_xmm_xmmm128, EVEX_Vpandnd_xmm_k1z_xmm_xmmm128b32;
    VPANDNQ: VEX_Vpandn_xmm_xmm_xmmm128, EVEX_Vpandnq_xmm_k1z_xmm_xmmm128b64;
    VPANDQ: VEX_Vpand_xmm_xmm_xmmm128, EVEX_Vpandq_xmm_k1z_xmm_xmmm128b64;
    VPBLENDD: VEX_Vpblendd_xmm_xmm_xmmm128_imm8, INVALID;
    VPBLENDMD: INVALID, EVEX_Vpblendmd_xmm_k1z_xmm_xmmm128b32;
    VPBLENDMQ: INVALID, EVEX_Vpblendmq_xmm_k1z_xmm_xmmm128b64;
    VPBROADCASTD: VEX_Vpbroadcastd_xmm_xmmm32, EVEX_Vpbroadcastd_xmm_k1z_xmmm32;
    VPBROADCASTD_GPR: INVALID, EVEX_Vpbroadcastd_xmm_k1z_r32;
    VPBROADCASTQ: VEX_Vpbroadcastq_xmm_xmmm64, EVEX_Vpbroadcastq_xmm_k1z_xmmm64;
    VPBROADCASTQ_GPR: INVALID, EVEX_Vpbroadcastq_xmm_k1z_r64;
    VPCMPD: INVALID, EVEX_Vpcmpd_kr_k1_xmm_xmmm128b32_imm8;
    VPCMPEQD: VEX_Vpcmpeqd_xmm_xmm_xmmm128, INVALID;
    VPCMPEQQ: VEX_Vpcmpeqq_xmm_xmm_xmmm128, INVALID;
    VPCMPGTD: VEX_Vpcmpgtd_xmm_xmm_xmmm128, INVALID;
    VPCMPGTQ: VEX_Vpcmpgtq_xmm_xmm_xmmm128, INVALID;
    VPCMPQ: INVALID, EVEX_Vpcmpq_kr_k1_xmm_xmmm128b64_imm8;
    VPCMPUD: INVALID, EVEX_Vpcmpud_kr_k1_xmm_xmmm128b32_imm8;
    VPCMPUQ: INVALID, EVEX_Vpcmpuq_kr_k1_xmm_xmmm128b64_imm8;
    VPERMI2D: INVALID, EVEX_Vpermi2d_xmm_k1z_xmm_xmmm128b32;
    VPERMILPS: VEX_Vpermilps_xmm_xmm_xmmm128, EVEX_Vpermilps_xmm_k1z_xmm_xmmm128b32;
    VPERMT2D: INVALID, EVEX_Vpermt2d_xmm_k1z_xmm_xmmm128b32;
    VPGATHERDD: VEX_Vpgatherdd_xmm_vm32x_xmm, EVEX_Vpgatherdd_xmm_k1_vm32x;
    VPGATHERDQ: VEX_Vpgatherdq_xmm_vm32x_xmm, EVEX_Vpgatherdq_xmm_k1_vm32x;
    VPGATHERQD: VEX_Vpgatherqd_xmm_vm64x_xmm, EVEX_Vpgatherqd_xmm_k1_vm64x;
    VPGATHERQQ: VEX_Vpgatherqq_xmm_vm64x_xmm, EVEX_Vpgatherqq_xmm_k1_vm64x;
    VPLZCNTD: INVALID, EVEX_Vplzcntd_xmm_k1z_xmmm128b32;
    VPLZCNTQ: INVALID, EVEX_Vplzcntq_xmm_k1z_xmmm128b64;
    VPMAXSB: VEX_Vpmaxsb_xmm_xmm_xmmm128, EVEX_Vpmaxsb_xmm_k1z_xmm_xmmm128;
    VPMAXSD: VEX_Vpmaxsd_xmm_xmm_xmmm128, EVEX_Vpmaxsd_xmm_k1z_xmm_xmmm128b32;
    VPMAXSQ: INVALID, EVEX_Vpmaxsq_xmm_k1z_xmm_xmmm128b64;
    VPMAXSW: VEX_Vpmaxsw_xmm_xmm_xmmm128, EVEX_Vpmaxsw_xmm_k1z_xmm_xmmm128;
    VPMAXUB: VEX_Vpmaxub_xmm_xmm_xmmm128, EVEX_Vpmaxub_xmm_k1z_xmm_xmmm128;
    VPMAXUD: VEX_Vpmaxud_xmm_xmm_xmmm128, EVEX_Vpmaxud_xmm_k1z_xmm_xmmm128b32;
    VPMAXUQ: INVALID, EVEX_Vpmaxuq_xmm_k1z_xmm_xmmm128b64;
    VPMAXUW: VEX_Vpmaxuw_xmm_xmm_xmmm128, EVEX_Vpmaxuw_xmm_k1z_xmm_xmmm128;
    VPMINSB: VEX_Vpminsb_xmm_xmm_xmmm128, EVEX_Vpminsb_xmm_k1z_xmm_xmmm128;
    VPMINSD: VEX_Vpminsd_xmm_xmm_xmmm128, EVEX_Vpminsd_xmm_k1z_xmm_xmmm128b32;
    VPMINSQ: INVALID, EVEX_Vpminsq_xmm_k1z_xmm_xmmm128b64;
    VPMINSW: VEX_Vpminsw_xmm_xmm_xmmm128, EVEX_Vpminsw_xmm_k1z_xmm_xmmm128;
    VPMINUB: VEX_Vpminub_xmm_xmm_xmmm128, EVEX_Vpminub_xmm_k1z_xmm_xmmm128;
    VPMINUD: VEX_Vpminud_xmm_xmm_xmmm128, EVEX_Vpminud_xmm_k1z_xmm_xmmm128b32;
    VPMINUQ: INVALID, EVEX_Vpminuq_xmm_k1z_xmm_xmmm128b64;
    VPMINUW: VEX_Vpminuw_xmm_xmm_xmmm128, EVEX_Vpminuw_xmm_k1z_xmm_xmmm128;
    VPMOVDB: INVALID, EVEX_Vpmovdb_xmmm32_k1z_xmm;
    VPMOVDW: INVALID, EVEX_Vpmovdw_xmmm64_k1z_xmm;
    VPMOVM2D: INVALID, EVEX_Vpmovm2d_xmm_kr;
    VPMOVM2Q: INVALID, EVEX_Vpmovm2q_xmm_kr;
    VPMOVQD: INVALID, EVEX_Vpmovqd_xmmm64_k1z_xmm;
    VPMOVSXDQ: VEX_Vpmovsxdq_xmm_xmmm64, EVEX_Vpmovsxdq_xmm_k1z_xmmm64;
    VPMOVZXBD: VEX_Vpmovzxbd_xmm_xmmm32, EVEX_Vpmovzxbd_xmm_k1z_xmmm32;
    VPMOVZXDQ: VEX_Vpmovzxdq_xmm_xmmm64, EVEX_Vpmovzxdq_xmm_k1z_xmmm64;
    VPMOVZXWD: VEX_Vpmovzxwd_xmm_xmmm64, EVEX_Vpmovzxwd_xmm_k1z_xmmm64;
    VPMULDQ: VEX_Vpmuldq_xmm_xmm_xmmm128, EVEX_Vpmuldq_xmm_k1z_xmm_xmmm128b64;
    VPMULHUW: VEX_Vpmulhuw_xmm_xmm_xmmm128, EVEX_Vpmulhuw_xmm_k1z_xmm_xmmm128;
    VPMULHW: VEX_Vpmulhw_xmm_xmm_xmmm128, EVEX_Vpmulhw_xmm_k1z_xmm_xmmm128;
    VPMULLD: VEX_Vpmulld_xmm_xmm_xmmm128, EVEX_Vpmulld_xmm_k1z_xmm_xmmm128b32;
    VPMULLQ: INVALID, EVEX_Vpmullq_xmm_k1z_xmm_xmmm128b64;
    VPMULLW: VEX_Vpmullw_xmm_xmm_xmmm128, EVEX_Vpmullw_xmm_k1z_xmm_xmmm128;
    VPMULUDQ: VEX_Vpmuludq_xmm_xmm_xmmm128, EVEX_Vpmuludq_xmm_k1z_xmm_xmmm128b64;
    VPOPCNTD: INVALID, EVEX_Vpopcntd_xmm_k1z_xmmm128b32;
    VPOPCNTQ: INVALID, EVEX_Vpopcntq_xmm_k1z_xmmm128b64;
    VPORD: VEX_Vpor_xmm_xmm_xmmm128, EVEX_Vpord_xmm_k1z_xmm_xmmm128b32;
    VPORQ: VEX_Vpor_xmm_xmm_xmmm128, EVEX_Vporq_xmm_k1z_xmm_xmmm128b64;
    VPROLD: INVALID, EVEX_Vprold_xmm_k1z_xmmm128b32_imm8;
    VPROLQ: INVALID, EVEX_Vprolq_xmm_k1z_xmmm128b64_imm8;
    VPROLVD: INVALID, EVEX_Vprolvd_xmm_k1z_xmm_xmmm128b32;
    VPROLVQ: INVALID, EVEX_Vprolvq_xmm_k1z_xmm_xmmm128b64;
    VPSCATTERDD: INVALID, EVEX_Vpscatterdd_vm32x_k1_xmm;
    VPSCATTERDQ: INVALID, EVEX_Vpscatterdq_vm32x_k1_xmm;
    VPSCATTERQD: INVALID, EVEX_Vpscatterqd_vm64x_k1_xmm;
    VPSCATTERQQ: INVALID, EVEX_Vpscatterqq_vm64x_k1_xmm;
    VPSHUFD: VEX_Vpshufd_xmm_xmmm128_imm8, EVEX_Vpshufd_xmm_k1z_xmmm128b32_imm8;
    VPSLLD: VEX_Vpslld_xmm_xmm_imm8, EVEX_Vpslld_xmm_k1z_xmmm128b32_imm8;
    VPSLLQ: VEX_Vpsllq_xmm_xmm_imm8, EVEX_Vpsllq_xmm_k1z_xmmm128b64_imm8;
    VPSLLVD: VEX_Vpsllvd_xmm_xmm_xmmm128, EVEX_Vpsllvd_xmm_k1z_xmm_xmmm128b32;
    VPSLLVQ: VEX_Vpsllvq_xmm_xmm_xmmm128, EVEX_Vpsllvq_xmm_k1z_xmm_xmmm128b64;
    VPSRAD: VEX_Vpsrad_xmm_xmm_imm8, EVEX_Vpsrad_xmm_k1z_xmmm128b32_imm8;
    VPSRAQ: INVALID, EVEX_Vpsraq_xmm_k1z_xmmm128b64_imm8;
    VPSRAVD: VEX_Vpsravd_xmm_xmm_xmmm128, EVEX_Vpsravd_xmm_k1z_xmm_xmmm128b32;
    VPSRAVQ: INVALID, EVEX_Vpsravq_xmm_k1z_xmm_xmmm128b64;
    VPSRLD: VEX_Vpsrld_xmm_xmm_imm8, EVEX_Vpsrld_xmm_k1z_xmmm128b32_imm8;
    VPSRLQ: VEX_Vpsrlq_xmm_xmm_imm8, EVEX_Vpsrlq_xmm_k1z_xmmm128b64_imm8;
    VPSRLVD: VEX_Vpsrlvd_xmm_xmm_xmmm128, EVEX_Vpsrlvd_xmm_k1z_xmm_xmmm128b32;
    VPSRLVQ: VEX_Vpsrlvq_xmm_xmm_xmmm128, EVEX_Vpsrlvq_xmm_k1z_xmm_xmmm128b64;
    VPSUBB: VEX_Vpsubb_xmm_xmm_xmmm128, EVEX_Vpsubb_xmm_k1z_xmm_xmmm128;
    VPSUBD: VEX_Vpsubd_xmm_xmm_xmmm128, EVEX_Vpsubd_xmm_k1z_xmm_xmmm128b32;
    VPSUBQ: VEX_Vpsubq_xmm_xmm_xmmm128, EVEX_Vpsubq_xmm_k1z_xmm_xmmm128b64;
    VPSUBW: VEX_Vpsubw_xmm_xmm_xmmm128, EVEX_Vpsubw_xmm_k1z_xmm_xmmm128;
    VPTERNLOGD: INVALID, EVEX_Vpternlogd_xmm_k1z_xmm_xmmm128b32_imm8;
    VPTERNLOGQ: INVALID, EVEX_Vpternlogq_xmm_k1z_xmm_xmmm128b64_imm8;
    VPUNPCKLQDQ: VEX_Vpunpcklqdq_xmm_xmm_xmmm128, EVEX_Vpunpcklqdq_xmm_k1z_xmm_xmmm128b64;
    VPXORD: VEX_Vpxor_xmm_xmm_xmmm128, EVEX_Vpxord_xmm_k1z_xmm_xmmm128b32;
    VPXORQ: VEX_Vpxor_xmm_xmm_xmmm128, EVEX_Vpxorq_xmm_k1z_xmm_xmmm128b64;
    VROUNDPD: VEX_Vroundpd_xmm_xmmm128_imm8, EVEX_Vrndscalepd_xmm_k1z_xmmm128b64_imm8;
    VROUNDPS: VEX_Vroundps_xmm_xmmm128_imm8, EVEX_Vrndscaleps_xmm_k1z_xmmm128b32_imm8;
    VROUNDSD: VEX_Vroundsd_xmm_xmm_xmmm64_imm8, EVEX_Vrndscalesd_xmm_k1z_xmm_xmmm64_imm8_sae;
    VROUNDSS: VEX_Vroundss_xmm_xmm_xmmm32_imm8, EVEX_Vrndscaless_xmm_k1z_xmm_xmmm32_imm8_sae;
    VRSQRTPS: VEX_Vrsqrtps_xmm_xmmm128, EVEX_Vrsqrt14ps_xmm_k1z_xmmm128b32;
    VRSQRTSS: VEX_Vrsqrtss_xmm_xmm_xmmm32, EVEX_Vrsqrt14ss_xmm_k1z_xmm_xmmm32;
    VSHUFPS: VEX_Vshufps_xmm_xmm_xmmm128_imm8, EVEX_Vshufps_xmm_k1z_xmm_xmmm128b32_imm8;
    VSQRTPD: VEX_Vsqrtpd_xmm_xmmm128, EVEX_Vsqrtpd_xmm_k1z_xmmm128b64;
    VSQRTPS: VEX_Vsqrtps_xmm_xmmm128, EVEX_Vsqrtps_xmm_k1z_xmmm128b32;
    VSQRTSD: VEX_Vsqrtsd_xmm_xmm_xmmm64, EVEX_Vsqrtsd_xmm_k1z_xmm_xmmm64_er;
    VSQRTSS: VEX_Vsqrtss_xmm_xmm_xmmm32, EVEX_Vsqrtss_xmm_k1z_xmm_xmmm32_er;
    VSUBPD: VEX_Vsubpd_xmm_xmm_xmmm128, EVEX_Vsubpd_xmm_k1z_xmm_xmmm128b64;
    VSUBPS: VEX_Vsubps_xmm_xmm_xmmm128, EVEX_Vsubps_xmm_k1z_xmm_xmmm128b32;
    VSUBSD: VEX_Vsubsd_xmm_xmm_xmmm64, EVEX_Vsubsd_xmm_k1z_xmm_xmmm64_er;
    VSUBSS: VEX_Vsubss_xmm_xmm_xmmm32, EVEX_Vsubss_xmm_k1z_xmm_xmmm32_er;
    VUCOMISD: VEX_Vucomisd_xmm_xmmm64, EVEX_Vucomisd_xmm_xmmm64_sae;
    VUCOMISS: VEX_Vucomiss_xmm_xmmm32, EVEX_Vucomiss_xmm_xmmm32_sae;
    VFMADD132PS: VEX_Vfmadd132ps_xmm_xmm_xmmm128, EVEX_Vfmadd132ps_xmm_k1z_xmm_xmmm128b32;
    VFMADD132PD: VEX_Vfmadd132pd_xmm_xmm_xmmm128, EVEX_Vfmadd132pd_xmm_k1z_xmm_xmmm128b64;
    VFMADD132SS: VEX_Vfmadd132ss_xmm_xmm_xmmm32, EVEX_Vfmadd132ss_xmm_k1z_xmm_xmmm32_er;
    VFMADD132SD: VEX_Vfmadd132sd_xmm_xmm_xmmm64, EVEX_Vfmadd132sd_xmm_k1z_xmm_xmmm64_er;
    VFMADD213PS: VEX_Vfmadd213ps_xmm_xmm_xmmm128, EVEX_Vfmadd213ps_xmm_k1z_xmm_xmmm128b32;
    VFMADD213PD: VEX_Vfmadd213pd_xmm_xmm_xmmm128, EVEX_Vfmadd213pd_xmm_k1z_xmm_xmmm128b64;
    VFMADD213SS: VEX_Vfmadd213ss_xmm_xmm_xmmm32, EVEX_Vfmadd213ss_xmm_k1z_xmm_xmmm32_er;
    VFMADD213SD: VEX_Vfmadd213sd_xmm_xmm_xmmm64, EVEX_Vfmadd213sd_xmm_k1z_xmm_xmmm64_er;
    VFMADD231PS: VEX_Vfmadd231ps_xmm_xmm_xmmm128, EVEX_Vfmadd231ps_xmm_k1z_xmm_xmmm128b32;
    VFMADD231PD: VEX_Vfmadd231pd_xmm_xmm_xmmm128, EVEX_Vfmadd231pd_xmm_k1z_xmm_xmmm128b64;
    VFMADD231SS: VEX_Vfmadd231ss_xmm_xmm_xmmm32, EVEX_Vfmadd231ss_xmm_k1z_xmm_xmmm32_er;
    VFMADD231SD: VEX_Vfmadd231sd_xmm_xmm_xmmm64, EVEX_Vfmadd231sd_xmm_k1z_xmm_xmmm64_er;
    VFMSUB132PS: VEX_Vfmsub132ps_xmm_xmm_xmmm128, EVEX_Vfmsub132ps_xmm_k1z_xmm_xmmm128b32;
    VFMSUB132PD: VEX_Vfmsub132pd_xmm_xmm_xmmm128, EVEX_Vfmsub132pd_xmm_k1z_xmm_xmmm128b64;
    VFMSUB132SS: VEX_Vfmsub132ss_xmm_xmm_xmmm32, EVEX_Vfmsub132ss_xmm_k1z_xmm_xmmm32_er;
    VFMSUB132SD: VEX_Vfmsub132sd_xmm_xmm_xmmm64, EVEX_Vfmsub132sd_xmm_k1z_xmm_xmmm64_er;
    VFMSUB213PS: VEX_Vfmsub213ps_xmm_xmm_xmmm128, EVEX_Vfmsub213ps_xmm_k1z_xmm_xmmm128b32;
    VFMSUB213PD: VEX_Vfmsub213pd_xmm_xmm_xmmm128, EVEX_Vfmsub213pd_xmm_k1z_xmm_xmmm128b64;
    VFMSUB213SS: VEX_Vfmsub213ss_xmm_xmm_xmmm32, EVEX_Vfmsub213ss_xmm_k1z_xmm_xmmm32_er;
    VFMSUB213SD: VEX_Vfmsub213sd_xmm_xmm_xmmm64, EVEX_Vfmsub213sd_xmm_k1z_xmm_xmmm64_er;
    VFMSUB231PS: VEX_Vfmsub231ps_xmm_xmm_xmmm128, EVEX_Vfmsub231ps_xmm_k1z_xmm_xmmm128b32;
    VFMSUB231PD: VEX_Vfmsub231pd_xmm_xmm_xmmm128, EVEX_Vfmsub231pd_xmm_k1z_xmm_xmmm128b64;
    VFMSUB231SS: VEX_Vfmsub231ss_xmm_xmm_xmmm32, EVEX_Vfmsub231ss_xmm_k1z_xmm_xmmm32_er;
    VFMSUB231SD: VEX_Vfmsub231sd_xmm_xmm_xmmm64, EVEX_Vfmsub231sd_xmm_k1z_xmm_xmmm64_er;
    VFNMADD132PS: VEX_Vfnmadd132ps_xmm_xmm_xmmm128, EVEX_Vfnmadd132ps_xmm_k1z_xmm_xmmm128b32;
    VFNMADD132PD: VEX_Vfnmadd132pd_xmm_xmm_xmmm128, EVEX_Vfnmadd132pd_xmm_k1z_xmm_xmmm128b64;
    VFNMADD132SS: VEX_Vfnmadd132ss_xmm_xmm_xmmm32, EVEX_Vfnmadd132ss_xmm_k1z_xmm_xmmm32_er;
    VFNMADD132SD: VEX_Vfnmadd132sd_xmm_xmm_xmmm64, EVEX_Vfnmadd132sd_xmm_k1z_xmm_xmmm64_er;
    VFNMADD213PS: VEX_Vfnmadd213ps_xmm_xmm_xmmm128, EVEX_Vfnmadd213ps_xmm_k1z_xmm_xmmm128b32;
    VFNMADD213PD: VEX_Vfnmadd213pd_xmm_xmm_xmmm128, EVEX_Vfnmadd213pd_xmm_k1z_xmm_xmmm128b64;
    VFNMADD213SS: VEX_Vfnmadd213ss_xmm_xmm_xmmm32, EVEX_Vfnmadd213ss_xmm_k1z_xmm_xmmm32_er;
    VFNMADD213SD: VEX_Vfnmadd213sd_xmm_xmm_xmmm64, EVEX_Vfnmadd213sd_xmm_k1z_xmm_xmmm64_er;
    VFNMADD231PS: VEX_Vfnmadd231ps_xmm_xmm_xmmm128, EVEX_Vfnmadd231ps_xmm_k1z_xmm_xmmm128b32;
    VFNMADD231PD: VEX_Vfnmadd231pd_xmm_xmm_xmmm128, EVEX_Vfnmadd231pd_xmm_k1z_xmm_xmmm128b64;
    VFNMADD231SS: VEX_Vfnmadd231ss_xmm_xmm_xmmm32, EVEX_Vfnmadd231ss_xmm_k1z_xmm_xmmm32_er;
    VFNMADD231SD: VEX_Vfnmadd231sd_xmm_xmm_xmmm64, EVEX_Vfnmadd231sd_xmm_k1z_xmm_xmmm64_er;
    VFNMSUB132PS: VEX_Vfnmsub132ps_xmm_xmm_xmmm128, EVEX_Vfnmsub132ps_xmm_k1z_xmm_xmmm128b32;
    VFNMSUB132PD: VEX_Vfnmsub132pd_xmm_xmm_xmmm128, EVEX_Vfnmsub132pd_xmm_k1z_xmm_xmmm128b64;
    VFNMSUB132SS: VEX_Vfnmsub132ss_xmm_xmm_xmmm32, EVEX_Vfnmsub132ss_xmm_k1z_xmm_xmmm32_er;
    VFNMSUB132SD: VEX_Vfnmsub132sd_xmm_xmm_xmmm64, EVEX_Vfnmsub132sd_xmm_k1z_xmm_xmmm64_er;
    VFNMSUB213PS: VEX_Vfnmsub213ps_xmm_xmm_xmmm128, EVEX_Vfnmsub213ps_xmm_k1z_xmm_xmmm128b32;
    VFNMSUB213PD: VEX_Vfnmsub213pd_xmm_xmm_xmmm128, EVEX_Vfnmsub213pd_xmm_k1z_xmm_xmmm128b64;
    VFNMSUB213SS: VEX_Vfnmsub213ss_xmm_xmm_xmmm32, EVEX_Vfnmsub213ss_xmm_k1z_xmm_xmmm32_er;
    VFNMSUB213SD: VEX_Vfnmsub213sd_xmm_xmm_xmmm64, EVEX_Vfnmsub213sd_xmm_k1z_xmm_xmmm64_er;
    VFNMSUB231PS: VEX_Vfnmsub231ps_xmm_xmm_xmmm128, EVEX_Vfnmsub231ps_xmm_k1z_xmm_xmmm128b32;
    VFNMSUB231PD: VEX_Vfnmsub231pd_xmm_xmm_xmmm128, EVEX_Vfnmsub231pd_xmm_k1z_xmm_xmmm128b64;
    VFNMSUB231SS: VEX_Vfnmsub231ss_xmm_xmm_xmmm32, EVEX_Vfnmsub231ss_xmm_k1z_xmm_xmmm32_er;
    VFNMSUB231SD: VEX_Vfnmsub231sd_xmm_xmm_xmmm64, EVEX_Vfnmsub231sd_xmm_k1z_xmm_xmmm64_er;
}

/// By sign (`ab + c`, `ab - c`, `-ab + c`, `-ab - c`), by the order of operands (132, 213, 231), and by type.
pub const FMA: [[[Opcode; 4]; 3]; 4] = [
    [
        [VFMADD132PS, VFMADD132PD, VFMADD132SS, VFMADD132SD],
        [VFMADD213PS, VFMADD213PD, VFMADD213SS, VFMADD213SD],
        [VFMADD231PS, VFMADD231PD, VFMADD231SS, VFMADD231SD],
    ],
    [
        [VFMSUB132PS, VFMSUB132PD, VFMSUB132SS, VFMSUB132SD],
        [VFMSUB213PS, VFMSUB213PD, VFMSUB213SS, VFMSUB213SD],
        [VFMSUB231PS, VFMSUB231PD, VFMSUB231SS, VFMSUB231SD],
    ],
    [
        [VFNMADD132PS, VFNMADD132PD, VFNMADD132SS, VFNMADD132SD],
        [VFNMADD213PS, VFNMADD213PD, VFNMADD213SS, VFNMADD213SD],
        [VFNMADD231PS, VFNMADD231PD, VFNMADD231SS, VFNMADD231SD],
    ],
    [
        [VFNMSUB132PS, VFNMSUB132PD, VFNMSUB132SS, VFNMSUB132SD],
        [VFNMSUB213PS, VFNMSUB213PD, VFNMSUB213SS, VFNMSUB213SD],
        [VFNMSUB231PS, VFNMSUB231PD, VFNMSUB231SS, VFNMSUB231SD],
    ],
];
